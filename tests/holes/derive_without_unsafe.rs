#![forbid(unsafe_code)]
#![deny(warnings)]

#[derive(g1gc::Trace)]
struct Node {
    value: u64,
    next: g1gc::Ref<Node>,
}

#[test]
fn the_derive_needs_no_unsafe_and_gives_no_warning() {
    g1gc::Heap::with_flags(["-Xmx4m"]).unwrap().attach(|m| {
        let node = m.root(m.alloc(NewNode { value: 7, next: None }).unwrap());
        m.poll().unwrap();
        assert_eq!((node.get(m).value, node.get(m).next.get(m)), (7, None));
    });
}
