use g1gc::{Gc, Pinned, Ref, Trace};

#[derive(Trace)]
struct Node {
    next: Ref<Node>,
}

fn built() -> Node {
    Node::build(NewNode { next: None })
}

fn moved_out(node: Gc<'_, Node>) -> Node {
    *node
}

fn written_without_a_barrier(mut one: Gc<'_, Node>, mut other: Gc<'_, Node>) {
    std::mem::swap(&mut one.next, &mut other.next);
}

fn kept_through_a_pin(pinned: &Pinned<Node>) -> &Ref<Node> {
    &pinned.next
}

fn main() {}
