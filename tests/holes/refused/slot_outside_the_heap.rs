use g1gc::{Gc, Pinned, Ref, Trace};

#[derive(Trace)]
struct Node {
    next: Ref<Node>,
}

fn built() -> Node {
    Node::build(NewNode { next: None }) //~ E0133
}

fn moved_out(node: Gc<'_, Node>) -> Node {
    *node //~ E0507
}

fn written_without_a_barrier(mut one: Gc<'_, Node>, mut other: Gc<'_, Node>) {
    std::mem::swap(&mut one.next, &mut other.next); //~ E0596
}

fn kept_through_a_pin(pinned: &Pinned<Node>) -> &Ref<Node> {
    &pinned.next //~ E0609
}

fn main() {}
