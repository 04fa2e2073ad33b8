//! The instructions of the machine, which work on the registers of a frame.
//!
//! A frame holds the running closure, where to return to, the arguments, and then locals and temporaries. A call's
//! frame starts inside its caller's, and leaves its result in its first register.

use g1gc::{Always, Root};

use crate::value::{Field, Value};

pub type Register = u16;

pub const CLOSURE: Register = 0;
pub const RETURN_POINT: Register = 1;
pub const FIRST_ARGUMENT: Register = 2;

/// Skips `skip` instructions if a test of the registers comes out as `when`.
#[derive(Clone, Copy)]
pub struct Branch {
    pub left: Register,
    pub right: Register,
    pub when: bool,
    pub skip: i32,
}

#[derive(Clone, Copy)]
pub struct Operands {
    pub to: Register,
    pub left: Register,
    pub right: Register,
}

/// Each one allocates before it changes anything, so it can be run again once there is more room.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Op {
    Move {
        to: Register,
        from: Register,
    },
    Immediate {
        to: Register,
        value: Value<'static>,
    },
    /// Reads a global variable or a constant.
    Global {
        to: Register,
        index: u32,
    },
    SetGlobal {
        from: Register,
        index: u32,
        is_definition: bool,
    },
    Captured {
        to: Register,
        index: u32,
    },
    /// Puts a register's value in a new `Variable`.
    Box {
        at: Register,
    },
    Unbox {
        to: Register,
        from: Register,
    },
    SetBox {
        variable: Register,
        from: Register,
    },
    /// Captures `count` registers from `at` on.
    Closure {
        at: Register,
        count: u16,
        entry: u32,
    },

    Jump {
        skip: i32,
    },
    /// Jumps back, and polls. Only the first `live` registers matter.
    Loop {
        skip: i32,
        live: Register,
    },
    IfTrue(Branch),
    IfNull(Branch),
    IfPair(Branch),
    IfEq(Branch),
    IfEqv(Branch),
    IfSameNumber(Branch),
    IfLess(Branch),
    IfAtMost(Branch),

    /// Starts every procedure: checks the arguments, and polls.
    Enter {
        required: u16,
        has_rest: bool,
    },
    Call {
        at: Register,
        count: u16,
    },
    TailCall {
        at: Register,
        count: u16,
    },
    Return {
        from: Register,
    },
    /// Runs a primitive on `count` registers from `at` on, and leaves the result in `at`.
    Primitive {
        at: Register,
        count: u16,
        index: u16,
    },
    /// The body of a primitive that is called through its closure.
    PrimitiveBody {
        index: u16,
    },
    /// The body of `(%apply procedure list)`.
    Apply,
    /// Opens an escape to the next `Uncatch`, which is two instructions on, and names it in `to`.
    Catch {
        to: Register,
    },
    Uncatch,
    /// The body of `(%throw escape value)`.
    Throw,
    Halt,

    Car {
        to: Register,
        from: Register,
    },
    Cdr {
        to: Register,
        from: Register,
    },
    Cons(Operands),
    VectorRef(Operands),
    Add(Operands),
    AddFixnum {
        to: Register,
        from: Register,
        fixnum: i32,
    },
    Subtract(Operands),
    Multiply(Operands),
}

pub struct Program {
    pub code: Vec<Op>,
    pub start: usize,
    /// The most registers that any procedure uses.
    pub largest_frame: usize,
    /// Global variables and constants.
    pub globals: Root<Always<[Field]>>,
    pub global_names: Vec<String>,
    /// Where each procedure starts, in order, and its name.
    pub procedures: Vec<(usize, String)>,
}
