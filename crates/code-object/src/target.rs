//! The target of a version 3 code object, which only the ELF header's flags name.

/// By machine number, from `FIRST_MACHINE` on. Later GPUs have no version 3.
const PROCESSORS: &str = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 908 909 90c 1010 1011 1012 \
                          1030 1031 1032 1033 602 705 805 1035 1034 90a 940 1100 1013 1150 1103 1036 1101 1102 \
                          1200 1250 1151 941 942 - 1201 950";
const FIRST_MACHINE: u32 = 0x20;

/// Without features, since version 3 cannot tell "off" from "any".
pub fn of_flags(flags: u32) -> String {
    let machine = flags & 0xff;
    let known =
        machine.checked_sub(FIRST_MACHINE).and_then(|index| PROCESSORS.split(' ').nth(index as usize));
    match known.filter(|number| *number != "-") {
        Some(number) => format!("amdgcn-amd-amdhsa--gfx{number}"),
        None => format!("amdgcn-amd-amdhsa--unknown-{machine:#x}"),
    }
}
