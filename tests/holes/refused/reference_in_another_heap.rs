use g1gc::{Heap, Mutator};

fn out_of_its_attachment(heap: &Heap) {
    heap.attach(|m| m.alloc(1u64).unwrap()); //~ lifetime
}

fn into_another_heap(m: &mut Mutator, other: &Heap) {
    let object = m.alloc(1u64).unwrap();
    m.blocking(|| other.attach(|other| drop(other.root(object)))); //~ E0502
}

fn mutators_swapped(m: &mut Mutator, other: &Heap) {
    m.blocking(|| other.attach(|other| std::mem::swap(m, other))); //~ E0501 | E0500
}

fn heap_dropped_while_attached(heap: Heap) {
    heap.attach(|_| drop(heap)); //~ E0505
}

fn main() {}
