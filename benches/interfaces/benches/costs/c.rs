//! The kernels in `kernels.c`.

use std::ffi::c_void;

use g1gc::Mutator;
use g1gc_c as _;

use crate::raw::Operands;

pub type Kernel = unsafe extern "C" fn(*mut c_void, Operands, &Shapes) -> usize;

/// Two of `g1gc_shape`.
#[derive(Default)]
#[repr(C)]
pub struct Shapes([usize; 8]);

impl Shapes {
    pub fn new(m: &Mutator) -> Shapes {
        let mut shapes = Shapes::default();
        // SAFETY: a `g1gc_thread *` is the raw thread pointer, and the C side asserts the size of the shapes.
        assert!(unsafe { define_shapes(m.raw().as_ptr(), &mut shapes) });
        shapes
    }
}

macro_rules! kernels {
    ($($name:ident)*) => {
        unsafe extern "C" {
            fn define_shapes(thread: *mut c_void, shapes: &mut Shapes) -> bool;
            $(pub fn $name(thread: *mut c_void, operands: Operands, shapes: &Shapes) -> usize;)*
        }
    };
}

kernels! {
    allocate_cells allocate_arrays poll_often read_fields hash_cells write_slots swap_slots exchange_slots copy_slots
    fill_slots cycle_globals cycle_pins make_weaks read_weak cycle_ephemerons register_finalizers
}
