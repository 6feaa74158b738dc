//! Sections, symbols and rules.

use amdgpu_rs_code_object::{CodeObject, MergeError, Placeholders, Rules, copy_section, merge};
use object::elf::*;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use crate::fixture::*;
use crate::merged::{Merged, refusal, rules, try_merge};

fn unit(fill: impl FnOnce(&mut Fixture)) -> Fixture {
    let mut fixture = Fixture::new();
    fill(&mut fixture);
    fixture
}

fn defining(name: &str, binding: SymbolBind, tag: u8) -> Fixture {
    unit(|f| _ = f.variable(name, binding, tag))
}

/// Its variable `user` points to `name`.
fn using(name: &str) -> Fixture {
    unit(|f| {
        let (from, to) = (f.variable("user", STB_GLOBAL, 99), f.declare(name));
        f.refer(from, 8, ABS64, to, 0);
    })
}

fn special(name: &str, binding: SymbolBind, section: u16, value: u64, size: u64) -> Fixture {
    unit(|f| {
        f.declare(name);
        let symbol = &mut f.symbols[0];
        (symbol.binding, symbol.special_section) = (binding, SymbolSection(section));
        (symbol.value, symbol.size) = (value, size);
    })
}

#[test]
fn joins_sections_at_their_alignment() {
    let units = [(1, "a"), (64, "b"), (4, "c")].map(|(align, name)| {
        unit(|f| {
            f.define(name, STB_GLOBAL, ".bss", align, &[0; 5]);
            f.append(".init_array", 8, &[align as u8; 8]);
            f.append(".comment", 1, b"\0clang\0");
            f.append(".AMDGPU.gpr_maximums", 1, b"");
        })
    });
    let merged = Merged::of(&units);
    assert_eq!(["a", "b", "c"].map(|name| merged.symbol(name).address()), [0, 64, 72]);
    let bss = merged.file.section_by_name(".bss").unwrap();
    assert_eq!((bss.size(), bss.align(), bss.data().unwrap().len()), (77, 64, 0));
    assert_eq!(merged.section(".init_array"), [[1; 8], [64; 8], [4; 8]].concat());
    assert_eq!(merged.section(".comment"), b"\0clang\0");
}

#[test]
fn constants_of_different_sizes_stay_apart() {
    let units = [4, 8, 4].map(|size| {
        unit(|f| {
            f.append(".rodata.cst", size, &[1; 8]);
            (f.sections[0].flags, f.sections[0].entry_size) = (SHF_ALLOC | SHF_MERGE, size);
        })
    });
    let merged = Merged::of(&units);
    let sections = merged.file.sections().filter(|section| section.name() == Ok(".rodata.cst"));
    assert_eq!(
        sections.map(|section| (section.align(), section.size())).collect::<Vec<_>>(),
        [(4, 16), (8, 8)]
    );
}

#[test]
fn code_ends_in_padding_once() {
    for word in [0xbf9f_0000_u32, 0xbf80_0000].map(u32::to_le_bytes) {
        let padded = |name: &str, private: &[u8]| {
            unit(|f| {
                f.kernel(name, name, 7);
                f.append(".text", 4, private);
                f.append(".text", 4, &word.repeat(56));
            })
        };
        let merged =
            Merged::of(&[padded("a", b""), padded("b", b""), unit(|f| _ = f.append(".text", 256, b""))]);
        let text = merged.section(".text");
        assert_eq!(text[32..256], 0xbf80_0000_u32.to_le_bytes().repeat(56));
        assert_eq!(text[256..288], [7; 32]);
        assert_eq!(text[512..], word.repeat(64));

        // A function without a symbol must not be taken for padding.
        let merged = Merged::of(&[padded("a", &[9; 4]), padded("b", b"")]);
        assert_eq!(merged.section(".text")[32..36], [9; 4]);
        assert!(merged.section(".text").ends_with(&word.repeat(56)));
    }
}

#[test]
fn more_sections_than_an_index_of_16_bits_holds() {
    let units =
        (0..700).map(|i| unit(|f| (0..50).for_each(|j| _ = f.comdat(&format!("v{i}_{j}"), STB_WEAK, j))));
    let merged = Merged::of(&units.collect::<Vec<_>>());
    assert!(merged.file.sections().count() > 70_000);
    assert_eq!(merged.tag(merged.symbol("v699_42"), 0), Some(42));
    assert_eq!(merge(&[merged.bytes], &Rules::default()).unwrap().len(), merged.bytes.len());
}

#[test]
fn the_strongest_definition_wins_and_the_strictest_visibility() {
    let mut user = using("v");
    user.symbols[1].visibility = STV_HIDDEN;
    let merged = Merged::of(&[user, defining("v", STB_WEAK, 1), defining("v", STB_GLOBAL, 2)]);
    assert_eq!(merged.targets(merged.symbol("user")), [Some(2)]);
    assert_eq!(merged.symbol("v").elf_symbol().st_visibility(), STV_HIDDEN);

    let strong = defining("v", STB_GLOBAL, 1);
    assert_eq!(refusal(&[strong.clone(), Fixture::new(), strong]), "objects 0 and 2 both define 'v'");

    let [weak, global] = [STB_WEAK, STB_GLOBAL].map(|binding| special("u", binding, 0, 0, 0));
    assert!(Merged::of(&[weak.clone(), weak.clone()]).symbol("u").is_weak());
    assert!(!Merged::of(&[weak, global]).symbol("u").is_weak());
}

#[test]
fn an_indirect_function_keeps_its_kind() {
    let mut home = defining("f", STB_GLOBAL, 1);
    home.symbols[0].kind = STT_GNU_IFUNC;
    assert_eq!(Merged::of(&[using("f"), home]).symbol("f").elf_symbol().st_type(), STT_GNU_IFUNC);
}

#[test]
fn symbols_without_a_section() {
    let (lds, absolute, common) = (0xff00, SHN_ABS.0, SHN_COMMON.0);
    let merged = Merged::of(&[
        special("lds", STB_GLOBAL, lds, 16, 4),
        special("lds", STB_GLOBAL, lds, 4, 64),
        special("common", STB_GLOBAL, common, 8, 8),
        defining("common", STB_WEAK, 1),
        special("same", STB_GLOBAL, absolute, 5, 0),
        special("same", STB_GLOBAL, absolute, 5, 0),
        special("f.num_vgpr", STB_LOCAL, absolute, 32, 0),
        special("f.num_vgpr", STB_LOCAL, absolute, 40, 0),
    ]);
    let facts = |name| {
        let raw = merged.symbols(name).into_iter().map(|symbol| *symbol.elf_symbol());
        let le = LittleEndian;
        raw.map(|raw| (raw.st_shndx.get(le).0, raw.st_value.get(le), raw.st_size.get(le))).collect::<Vec<_>>()
    };
    assert_eq!(facts("lds"), [(lds, 16, 64)]);
    assert_eq!(facts("common"), [(common, 8, 8)]);
    assert_eq!(facts("same"), [(absolute, 5, 0)]);
    assert_eq!(facts("f.num_vgpr"), [(absolute, 32, 0), (absolute, 40, 0)]);
    assert!(
        refusal(&[1, 2].map(|value| special("v", STB_GLOBAL, absolute, value, 0))).contains("both define")
    );
    assert!(
        refusal(&[special("v", STB_GLOBAL, lds, 4, 4), defining("v", STB_WEAK, 1)]).contains("both define")
    );
}

#[test]
fn comdats_fold_but_private_copies_do_not() {
    let merged = Merged::of(&[1, 2].map(|tag| unit(|f| _ = f.comdat("v", STB_GLOBAL, tag))));
    assert_eq!((merged.comdats(), merged.section(".data.v")), (vec!["v"], &[1; 16][..]));
    assert_eq!(merged.file.sections().filter(|section| section.name() == Ok(".data.v")).count(), 1);

    let copy = |tag| {
        unit(|f| {
            let (from, to) = (f.variable("user", STB_LOCAL, 99), f.comdat("v", STB_LOCAL, tag));
            f.refer(from, 8, ABS64, to, 0);
        })
    };
    let merged = Merged::of(&[copy(1), copy(2), unit(|f| _ = f.comdat("v", STB_WEAK, 3))]);
    let targets: Vec<_> = merged.symbols("user").into_iter().flat_map(|user| merged.targets(user)).collect();
    assert_eq!((targets, merged.comdats()), (vec![Some(1), Some(2)], vec!["v"]));
}

#[test]
fn localizes() {
    let merged = Merged::with(
        &[using("v"), unit(|f| _ = f.comdat("v", STB_GLOBAL, 1))],
        &rules(&["v", "absent"], &[]),
    );
    assert_eq!((merged.globals(), merged.comdats()), (vec!["user"], vec![]));
    assert_eq!(merged.targets(merged.symbol("user")), [Some(1)]);
    assert!(matches!(try_merge(&[using("v")], &rules(&["v"], &[])), Err(MergeError::CannotLocalize(_))));

    let described = unit(|f| {
        let ((section, _), lds) = (f.append(".debug_addr", 1, &[0; 8]), f.declare("lds"));
        f.sections[section].relocations.push((0, ABS64, lds, 0));
    });
    assert!(Merged::with(&[described], &rules(&["lds"], &[])).symbol("lds").is_undefined());
}

#[test]
fn drops_what_only_the_dropped_refer_to() {
    let home = unit(|f| {
        let [a, b, kept] = ["a", "b", "kept"].map(|name| f.comdat(name, STB_WEAK, 1));
        let missing = f.declare("missing");
        f.refer(a, 0, ABS64, b, 0);
        f.refer(b, 0, ABS64, a, 0);
        f.refer(b, 8, ABS64, missing, 0);
        let (info, _) = f.append(".debug_addr", 1, &[0; 8]);
        f.sections[info].relocations.push((0, ABS64, a, 0));
        f.refer(kept, 0, ABS64, kept, 0);
    });
    let merged = Merged::with(&[home, using("kept")], &rules(&[], &["a", "b", "kept"]));
    assert_eq!((merged.globals(), merged.comdats()), (vec!["kept", "user"], vec!["kept"]));
    assert!(merged.symbol("a").is_local() && merged.file.section_by_name(".data.b").is_none());
}

#[test]
fn a_dropped_alias_leaves_the_bytes_that_it_shares_alone() {
    for is_named in [true, false] {
        let fixture = unit(|f| {
            let [user, target] =
                [("user", 99), ("target", 7)].map(|(name, tag)| f.variable(name, STB_GLOBAL, tag));
            let (section, start) = f.append(".data", 8, &[0; 8]);
            let alias = f.variable("alias", STB_WEAK, 1);
            f.refer(alias, 0, ABS64, target, 0);
            if is_named {
                let whole = Symbol {
                    name: "whole".into(),
                    binding: STB_LOCAL,
                    value: start,
                    size: 24,
                    ..f.symbols[alias].clone()
                };
                f.symbols.push(whole);
            }
            let section = f.section_symbol(section);
            f.refer(user, 0, ABS64, section, start as i64);
        });
        let merged = Merged::with(&[fixture], &rules(&[], &["alias"]));
        assert_eq!(merged.globals(), ["target", "user"]);
        assert_eq!(merged.file.section_by_name(".data").unwrap().relocations().count(), 2);
    }
}

#[test]
fn significant_addresses_follow_their_symbols() {
    let listing = |mut fixture: Fixture, table: &[u8]| {
        let (index, _) = fixture.append(".llvm_addrsig", 1, table);
        fixture.sections[index].kind = SectionType(0x6fff_4c03);
        fixture
    };
    let units = [listing(defining("v", STB_GLOBAL, 1), &[]), listing(using("v"), &[2]), Fixture::new()];
    let merged = Merged::of(&units[..2]);
    assert_eq!(merged.section(".llvm_addrsig"), [merged.symbol("v").index().0 as u8]);
    assert!(Merged::of(&units).file.section_by_name(".llvm_addrsig").is_none());
}

fn line_table(checksums: [[u8; 16]; 2], program: [u8; 16]) -> Vec<u8> {
    let mut table = vec![5, 0, 8, 0, 0, 0, 0, 0, 4, 1, 1, 0xfb, 14, 3, 0, 1];
    table.extend([1, 1, 0x08, 1, b'/', 0]);
    table.extend([3, 1, 0x1f, 2, 0x0f, 5, 0x1e, 2]);
    checksums.iter().for_each(|checksum| table.extend([&[0, 0, 0, 0, 0x80, 1], &checksum[..]].concat()));
    table.extend(program);
    [&(table.len() as u32).to_le_bytes(), &table[..]].concat()
}

#[test]
fn a_copy_serves_its_own_object_and_is_exported_only_for_want_of_an_original() {
    let with_copy = |user: &str, tag| {
        unit(|f| {
            let (from, to) = (f.variable(user, STB_GLOBAL, 99), f.variable("f", STB_WEAK, tag));
            f.refer(from, 8, ABS64, to, 0);
        })
    };
    let rules = Rules { copies: vec![[b"f".to_vec()].into(); 2], ..Rules::default() };
    for (third, exported) in [(using("f"), 1), (defining("f", STB_WEAK, 3), 3)] {
        let merged = Merged::with(&[with_copy("a", 1), with_copy("b", 2), third], &rules);
        assert_eq!(["a", "b"].map(|user| merged.targets(merged.symbol(user))), [[Some(1)], [Some(2)]]);
        let global = merged.symbols("f").into_iter().filter(|symbol| !symbol.is_local());
        assert_eq!(global.map(|symbol| merged.tag(symbol, 0)).collect::<Vec<_>>(), [Some(exported)]);
    }
}

#[test]
fn writes_checksums_and_nothing_that_looks_like_one() {
    let [placeholder, real, other] = [[1; 16], [2; 16], [3; 16]];
    let version_4 = [&[18, 0, 0, 0, 4, 0][..], &placeholder].concat();
    let tables = |first| [&version_4[..], &line_table([other, first], placeholder)].concat();
    let with = |tables: &[u8]| unit(|f| _ = f.append(".debug_line", 1, tables));
    let rules = Rules { checksums: [(placeholder, real), (real, other)].into(), ..Rules::default() };
    let merged = Merged::with(&[with(&tables(placeholder)), with(&tables(placeholder))], &rules);
    assert_eq!(merged.section(".debug_line"), tables(real).repeat(2));
    assert!(
        try_merge(&[with(&tables(placeholder)[..40])], &rules)
            .unwrap_err()
            .to_string()
            .contains("line tables")
    );
}

#[test]
fn refuses_what_it_does_not_understand() {
    type Change = fn(&mut Fixture);
    let changes: [(Change, &str); 13] = [
        (|f| f.flags = 0x30, "ELF flags: 0x53f and 0x30"),
        (|f| f.abi_version = 4, "code object versions: 5 and 6"),
        (|f| f.abi_version = 1, "code object version 3"),
        (|f| f.notes.clear(), "no metadata"),
        (|f| _ = f.append(".note", 4, &note(1, b"")), "note of owner 'AMDGPU' and type 1"),
        (|f| _ = f.append(".llvmbc", 1, b"BC"), "section '.llvmbc'"),
        (|f| _ = f.append(".debug_info.dwo", 1, b"x"), "section '.debug_info.dwo'"),
        (|f| _ = f.append(".AMDGPU.csdata", 1, b"x"), "section '.AMDGPU.csdata'"),
        (|f| f.sections[0].flags |= SHF_COMPRESSED, "compressed section"),
        (|f| f.sections[0].flags |= SHF_TLS, "section '.data'"),
        (|f| f.symbols[0].kind = STT_TLS, "kind of the symbol"),
        (|f| f.refer(0, 0, 12, 0, 0), "relocation of type 12"),
        (|f| f.refer(0, 12, ABS64, 0, 0), "relocation lies outside"),
    ];
    for (change, expected) in changes {
        let mut fixture = defining("v", STB_GLOBAL, 1);
        change(&mut fixture);
        let message = refusal(&[Fixture::new(), fixture]);
        assert!(message.contains(expected) && message.contains('1'), "{message}");
    }
    assert_eq!(refusal(&[]), "there are no objects to merge");
}

#[test]
fn damage_never_panics() {
    let fixture = unit(|f| {
        let kernel = f.kernel("k", "k", 1);
        let [a, b] = ["a", "b"].map(|name| f.comdat(name, STB_WEAK, 1));
        let section = f.section_symbol(0);
        f.refer(kernel, 4, 10, a, 4);
        f.refer(b, 0, ABS64, section, 0);
        f.append(".debug_line", 1, &line_table([[1; 16]; 2], [0; 16]));
        f.append(".comment", 1, b"clang\0");
        f.define("zero", STB_LOCAL, ".bss", 4, &[0; 4]);
        f.symbols[..2].iter_mut().for_each(|symbol| symbol.binding = STB_WEAK);
    });
    let rules = Rules { checksums: [([1; 16], [2; 16])].into(), ..rules(&["a"], &["b"]) };
    let (bytes, mut random) = (fixture.write(), fastrand::Rng::with_seed(2));
    let mut refused = 0;
    for _ in 0..30_000 {
        let mut objects = [damaged(&bytes, &mut random), bytes.clone()];
        random.shuffle(&mut objects);
        refused += usize::from(merge(&objects, &rules).is_err());
    }
    assert!((5_000..25_000).contains(&refused), "{refused}");
}

/// A variable that leads, through a function, to a copy of `f` that refers to a copy of a constant.
fn with_copies(user: &str, code: u8, constant: u8) -> Fixture {
    unit(|f| {
        let caller = f.define(user, STB_GLOBAL, ".text", 4, &[99; 16]);
        let function = f.define("f", STB_LOCAL, &copy_section(true, 0), 4, &[code; 16]);
        let table = f.define(".Ltable", STB_LOCAL, &copy_section(false, 0), 4, &[constant; 16]);
        f.refer(caller, 8, REL64, function, 0);
        f.refer(function, 8, REL64, table, 0);
    })
}

#[test]
fn folds_copies_only_if_all_that_they_lead_to_is_the_same() {
    let units =
        [with_copies("a", 1, 5), with_copies("b", 1, 5), with_copies("c", 1, 6), with_copies("d", 2, 5)];
    let merged = Merged::of(&units);
    assert_eq!(
        ["a", "b", "c", "d"].map(|user| merged.targets(merged.symbol(user))),
        [1, 1, 1, 2].map(|tag| [Some(tag)])
    );
    let constants: Vec<_> = merged.symbols("f").into_iter().map(|copy| merged.targets(copy)).collect();
    assert_eq!(constants, [5, 6, 5].map(|tag| [Some(tag)]));
    assert_eq!((merged.section(".text").len(), merged.section(".rodata").len()), (7 * 16, 2 * 16));
}

#[test]
fn keeps_a_copy_that_data_refers_to() {
    let mut units = [with_copies("a", 1, 5), with_copies("b", 1, 5)];
    let holder = units[1].variable("holder", STB_GLOBAL, 0);
    units[1].refer(holder, 8, ABS64, 1, 0);
    assert_eq!(Merged::of(&units).symbols("f").len(), 2);
}

#[test]
fn gives_each_object_its_own_real_names() {
    let mut placeholders = [Placeholders::default(), Placeholders::default()];
    let names = ["k".to_owned(), "long".repeat(100)];
    let hidden = [0, 1].map(|number| placeholders[number].hide(names[number].clone().into_bytes()));
    assert_eq!(hidden[0], hidden[1]);
    let name = str::from_utf8(&hidden[0]).unwrap();
    let object = unit(|f| _ = f.kernel(name, name, 8));
    let rules = Rules { placeholders: placeholders.into(), ..Rules::default() };
    let merged = Merged::with(&[object.clone(), object], &rules);
    assert_eq!(
        merged.globals(),
        names.iter().flat_map(|name| [name.clone(), format!("{name}.kd")]).collect::<Vec<_>>()
    );
    assert!(!Placeholders::are_in(merged.bytes));
    let kernels = CodeObject::parse(merged.bytes).unwrap().kernels;
    assert_eq!(
        kernels.iter().map(|kernel| kernel.metadata.name).collect::<Vec<_>>(),
        names.each_ref().map(String::as_bytes)
    );
}
