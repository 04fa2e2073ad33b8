use g1gc::{Always, Gc, Mutator, Ref, Root, Stack, Tagged, TaggedValue};

fn send(_: impl Send) {}

fn reference(object: Gc<'_, u64>) {
    send(object);
}

fn slot(slot: &Ref<u64>) {
    send(slot);
}

fn mutator(m: &mut Mutator) {
    send(m);
}

fn tagged(value: TaggedValue<'_>) {
    send(value);
}

fn root(root: Root<Always<u64>>) {
    send(root);
}

fn stack(stack: Stack<Tagged>) {
    send(stack);
}

fn main() {}
