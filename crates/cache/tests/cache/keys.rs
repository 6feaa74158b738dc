use std::collections::HashMap;

use amdgpu_rs_cache::Key;

#[test]
fn only_equal_fields_give_equal_keys() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), HashMap::new());
    for _ in 0..20_000 {
        let mut list = || Vec::from_iter((0..random.u8(..3)).map(|_| vec![0_u8; random.usize(..10)]));
        let (first, second, rest) = (list(), list(), list());
        let mut builder = Key::builder("test");
        builder.list(&first).list(&second);
        rest.iter().for_each(|field| _ = builder.field(field));
        let fields = (first, second, rest);
        assert_eq!(*seen.entry(builder.finish()).or_insert(fields.clone()), fields);
    }
    assert!((5_000..20_000).contains(&seen.len()));
    assert_ne!(Key::builder("a").field("b").finish(), Key::builder("ab").field("").finish());
}

#[test]
fn a_key_is_the_hash_of_lengths_and_fields() {
    let expected = blake3::hash(b"\x01\0\0\0\0\0\0\0a\x08\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0");
    assert_eq!(Key::builder("a").number(5).finish().to_string(), expected.to_string());
}
