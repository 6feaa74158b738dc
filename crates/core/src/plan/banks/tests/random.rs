//! Random programs, whose findings are held to runs with arguments that the analysis never saw.

use fastrand::Rng;
use itertools::Itertools;

use super::program::{Executed, Expr, Program, Stmt, binary, wave_size, ways};
use super::{ARRAY_BYTES, analyse};
use crate::model::lds_code::Binary::*;
use crate::plan::banks::{Conflict, Findings, Launch, Layout};

const SHAPES: [[u32; 3]; 10] = [
    [64, 1, 1],
    [64, 1, 1],
    [256, 1, 1],
    [192, 1, 1],
    [20, 1, 1],
    [96, 1, 1],
    [16, 8, 1],
    [8, 8, 1],
    [24, 5, 1],
    [4, 4, 8],
];
const NUMBERS: [u32; 18] = [1, 2, 2, 3, 4, 5, 7, 8, 8, 12, 15, 16, 24, 31, 32, 32, 33, 64];

struct Generator {
    random: Rng,
    axes: u8,
}

impl Generator {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    fn number(&mut self) -> Expr {
        Expr::Number(self.pick(&NUMBERS))
    }

    fn leaf(&mut self) -> Expr {
        match self.random.u8(..40) {
            0..18 => Expr::Id(self.random.u8(..self.axes)),
            18..22 => Expr::Argument(self.random.usize(..2)),
            22..26 => binary(And, Expr::Argument(self.random.usize(..2)), self.number()),
            26..36 => Expr::Local(self.random.usize(..4)),
            36..39 => self.number(),
            _ => Expr::Loaded,
        }
    }

    fn expr(&mut self, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf() };
        let first = self.expr(depth);
        let other_depth = self.random.u32(..=depth);
        match self.random.u8(..22) {
            0..5 => binary(Mul, first, self.number()),
            5..8 => binary(
                self.pick(&[And, And, Or, Xor, UDiv, URem, SDiv, SRem, Add, Sub]),
                first,
                self.number(),
            ),
            8..10 => binary(self.pick(&[Shl, LShr, AShr]), first, Expr::Number(self.random.u32(1..6))),
            10..14 => binary(Add, first, self.expr(other_depth)),
            14..17 => {
                binary(self.pick(&[Sub, Xor, Xor, And, Or, Mul, UMin, SMax]), first, self.expr(other_depth))
            }
            17 => binary(And, first, Expr::Number(self.pick(&[63, 255, 1023, 0x3e0, !3, !31]))),
            18 => Expr::Narrowed(self.pick(&[8, 16, 24]), self.random.bool(), Box::new(first)),
            19 if self.random.bool() => Expr::FirstLane(Box::new(first)),
            19 => self.condition(),
            _ => Expr::Select(Box::new([self.condition(), first, self.expr(other_depth)])),
        }
    }

    fn condition(&mut self) -> Expr {
        let depth = self.random.u32(..2);
        let (left, right) = (self.expr(depth), if self.random.bool() { self.number() } else { self.leaf() });
        binary(self.pick(&[ULess, ULess, UAtMost, SLess, SAtMost, Equal, NotEqual]), left, right)
    }

    /// Locals 2 and 3 count the iterations of the loops at depths 0 and 1.
    fn a_loop(&mut self, depth: usize) -> [Stmt; 2] {
        let (local, counter) = (2 + depth, || Expr::Local(2 + depth));
        let few = binary(And, self.leaf(), Expr::Number(7));
        let (start, next, limit) = match self.random.u8(..4) {
            0 => (Expr::Number(0), binary(Add, counter(), Expr::Number(1)), few),
            1 => (
                Expr::Number(0),
                binary(Add, counter(), Expr::Number(1)),
                Expr::Number(self.random.u32(2..6)),
            ),
            2 => (Expr::Number(1), binary(Mul, counter(), Expr::Number(2)), self.number()),
            _ => (
                Expr::Id(0),
                binary(Add, counter(), Expr::Number(self.pick(&[48, 64]))),
                binary(Mul, few, Expr::Number(30)),
            ),
        };
        let mut body = self.body(depth + 1);
        body.push(Stmt::Set(local, next));
        [Stmt::Set(local, start), Stmt::DoWhile(body, binary(ULess, counter(), limit))]
    }

    fn read(&mut self) -> Stmt {
        let depth = self.random.u32(1..4);
        let index = self.expr(depth);
        let mask = self.random.bool().then(|| Expr::Number(self.pick(&[127, 1023, 2047])));
        Stmt::Read(mask.into_iter().fold(index, |index, mask| binary(And, index, mask)))
    }

    fn body(&mut self, depth: usize) -> Vec<Stmt> {
        let mut body = Vec::new();
        for _ in 0..self.random.u8(u8::from(depth > 0)..3) {
            match self.random.u8(..if depth < 2 { 9 } else { 5 }) {
                0..3 => body.push(Stmt::Set(self.random.usize(..2), self.expr(2))),
                3..5 => body.push(self.read()),
                5..7 => body.push(Stmt::If(self.condition(), self.body(depth + 1), self.body(2))),
                _ => body.extend(self.a_loop(depth)),
            }
        }
        body
    }
}

fn moved(layout: Layout, byte: u32) -> u32 {
    let byte = u64::from(byte);
    (match layout {
        Layout::Padding { row_bytes, pad_bytes } => byte + byte / row_bytes * pad_bytes,
        Layout::Swizzle { row_bytes, unit_bytes, rows } => byte ^ (byte / row_bytes % rows * unit_bytes),
    }) as u32
}

fn hold(findings: &Findings, program: &Program, gpu: &str, executed: &[Executed]) -> Result<(), String> {
    let worst = |read: Option<u32>, layout: Option<Layout>| {
        let address = |byte: u32| program.base + layout.map_or(byte, |layout| moved(layout, byte));
        let runs = executed.iter().filter(|run| read.is_none_or(|read| read == run.0));
        let lanes = |run: &Executed| {
            run.1.clone().into_iter().map(|(lane, index)| (lane, address(index * u32::from(program.bytes))))
        };
        runs.map(|run| ways(gpu, program.bytes, lanes(run))).max()
    };
    if worst(None, None) > findings.most_ways.or(Some(u32::MAX)) {
        return Err(format!("{:?} ways are over the bound of {:?}", worst(None, None), findings.most_ways));
    }
    for conflict in &findings.conflicts {
        let (read, claim) = (conflict.access.source, conflict.ways);
        if let Some(seen) =
            worst(read, None).filter(|&seen| seen < claim || (conflict.is_exact && seen > claim))
        {
            return Err(format!("read {read:?} has {seen} ways, not {claim}"));
        }
        if let Some(remedy) =
            conflict.remedies.iter().find(|remedy| worst(None, Some(remedy.layout)) > Some(remedy.ways))
        {
            return Err(format!("{remedy:?} leaves {:?} ways", worst(None, Some(remedy.layout))));
        }
    }
    Ok(())
}

/// Returns how many conflicts a run has borne out.
fn trial(seed: u64) -> Result<usize, String> {
    let mut generator = Generator { random: Rng::with_seed(seed), axes: 1 };
    let shape = generator.pick(&SHAPES);
    generator.axes = shape.iter().filter(|&&size| size > 1).count() as u8;
    let mut body = generator.body(0);
    body.push(generator.read());
    let program =
        Program { body, base: generator.pick(&[0, 0, 48, 4096]), bytes: generator.pick(&[4, 4, 4, 8, 16]) };
    let gpu = generator.pick(&["gfx90a", "gfx90a", "gfx950", "gfx1100", "gfx1201"]);
    let (wave_size, threads) = (wave_size(gpu), shape.iter().product::<u32>());
    let launch = match generator.random.u8(..6) {
        0 if threads % 64 == 0 => Launch { wave_size, threads: [1, 256], shape: None },
        1 => Launch { wave_size, threads: [threads; 2], shape: None },
        _ => Launch { wave_size, threads: [threads; 2], shape: Some(shape) },
    };
    let findings = analyse(&program, gpu, &launch, generator.axes);
    let mut borne_out = 0;
    for _ in 0..6 {
        let arguments = [0; 2].map(|_| {
            let (few, many, any) =
                (generator.random.u32(..8), generator.random.u32(..300), generator.random.u32(..));
            generator.pick(&[few, few, many, many, !few, any])
        });
        let is_inside =
            |run: &Executed| run.1.iter().all(|lane| lane.1 < ARRAY_BYTES / u32::from(program.bytes));
        let executed = program.run(shape, wave_size, &arguments, &mut generator.random);
        let Some(executed) = executed.filter(|executed| executed.iter().all(is_inside)) else { continue };
        hold(&findings, &program, gpu, &executed).map_err(|wrong| {
            format!("{wrong}, on {gpu} with {arguments:?} in {shape:?} as {launch:?}\n{program:?}")
        })?;
        let has_run = |conflict: &&Conflict| executed.iter().any(|run| conflict.access.source == Some(run.0));
        borne_out = borne_out.max(findings.conflicts.iter().filter(has_run).count());
    }
    Ok(borne_out)
}

#[test]
fn no_run_belies_a_finding_or_a_remedy() {
    let count: u64 = std::env::var("TEST_SEEDS").map_or(3000, |count| count.parse().unwrap());
    let trials = (0..count).map(|seed| trial(seed).map_err(|wrong| format!("seed {seed}: {wrong}")));
    let (borne_out, failures): (Vec<usize>, Vec<String>) = trials.partition_result();
    let shortest = failures.into_iter().min_by_key(String::len);
    assert!(shortest.is_none(), "{}", shortest.unwrap_or_default());
    let borne_out: usize = borne_out.into_iter().sum();
    println!("{borne_out} conflicts in {count} programs");
    assert!(borne_out as u64 > count / 10);
}
