//! The interpreter, and the only place that polls.
//!
//! It runs in slices. A slice borrows the mutator and the top of the stack, so it holds references in plain Rust
//! variables and writes registers with no barrier. It ends when a poll is due, when an allocation is refused, or when
//! it nears the edge of the part of the stack that it has. Between slices every reference is in the stack or among
//! the globals, and the collector is free to move them all. The rest of the stack is on the heap, so recursion is as
//! deep as the heap allows.

use std::cmp::Ordering;

use g1gc::{Mutator, Stack, Tagged};

use crate::code::{Branch, CLOSURE, FIRST_ARGUMENT, Op, Operands, Program, RETURN_POINT, Register};
use crate::number::{add, compare, multiply, subtract};
use crate::primitives::{PRIMITIVES, check_arity};
use crate::value::*;

/// How far the stack can grow or shrink within a slice.
const SLACK: usize = 256;
const ARGUMENTS: usize = FIRST_ARGUMENT as usize;

#[derive(Clone, Copy)]
struct Position {
    /// The next instruction.
    next: usize,
    /// Where the frame starts.
    base: usize,
    /// How many arguments the last call passed.
    count: usize,
}

/// Why a slice ended.
enum Stop {
    /// Only `live` registers of the frame matter now, and it needs `room` for so many.
    Yield {
        live: usize,
        room: usize,
    },
    Throw {
        escape: i64,
    },
    Halt,
}

/// A call of `call/cc` that has not returned.
struct Escape {
    serial: i64,
    landing: Position,
}

/// The open escapes, innermost last, and how many there have been.
#[derive(Default)]
struct Escapes(Vec<Escape>, i64);

pub struct Machine<'p> {
    program: &'p Program,
    stack: Stack<Tagged>,
    position: Position,
    room: usize,
    escapes: Escapes,
}

impl<'p> Machine<'p> {
    pub fn new(m: &Mutator, program: &'p Program) -> Machine<'p> {
        let position = Position { next: program.start, base: 0, count: 0 };
        Machine { program, stack: Stack::new(m), position, room: 0, escapes: Escapes::default() }
    }

    pub fn run(&mut self, mutator: &mut Mutator, runtime: &mut Runtime) -> Result<(), Fault> {
        loop {
            mutator.poll()?;
            match mutator.retry_with(|m| self.slice(m, runtime)).map_err(|fault| self.locate(fault))? {
                Stop::Yield { live, room } => {
                    self.stack.truncate(mutator, self.position.base + live);
                    self.room = room;
                }
                Stop::Throw { escape } => self.throw(mutator, escape)?,
                Stop::Halt => return Ok(()),
            }
        }
    }

    fn slice(&mut self, m: &Mutator, runtime: &mut Runtime) -> Result<Stop, Fault> {
        let bottom = self.position.base.saturating_sub(SLACK);
        let top = self.position.base + self.room.max(self.program.largest_frame) + SLACK;
        let registers = self.stack.top_mut(m, bottom..top);
        let mut here = Position { base: self.position.base - bottom, ..self.position };
        let outcome = execute(m, self.program, runtime, registers, bottom, &mut here, &mut self.escapes);
        // A failed instruction is the next to run, if `retry` can make room for it.
        self.position =
            Position { base: here.base.wrapping_add(bottom), next: here.next - usize::from(outcome.is_err()), ..here };
        self.room = top - self.position.base;
        if outcome.is_err()
            && let Op::Primitive { at, count, .. } = self.program.code[self.position.next]
        {
            // It may want most of the heap, which dead temporaries must not hold on to.
            self.stack.truncate(m, self.position.base + usize::from(at + count));
        }
        outcome
    }

    fn throw(&mut self, m: &Mutator, escape: i64) -> Result<(), Fault> {
        let value = self.stack.get(m, self.position.base + ARGUMENTS + 1);
        let Ok(index) = self.escapes.0.binary_search_by_key(&escape, |open| open.serial) else {
            return Err("a continuation can only escape, and this one's call/cc has returned".into());
        };
        self.escapes.0.truncate(index + 1);
        (self.position, self.room) = (self.escapes.0[index].landing, 0);
        self.stack.truncate(m, self.position.base + ARGUMENTS + 1);
        self.stack.push(m, value);
        Ok(())
    }

    /// Adds to a fault the primitive and the procedure that it arose in.
    fn locate(&self, fault: Fault) -> Fault {
        let Fault::Invalid(problem) = fault else { return fault };
        let Program { code, procedures, .. } = self.program;
        let procedure = &procedures[procedures.partition_point(|&(start, _)| start <= self.position.next) - 1].1;
        let operation = match code[self.position.next] {
            Op::Primitive { index, .. } => PRIMITIVES[usize::from(index)].name,
            Op::Car { .. } => "car",
            Op::Cdr { .. } => "cdr",
            Op::VectorRef(_) => "vector-ref",
            _ => return format!("in {procedure}: {problem}").into(),
        };
        format!("in {procedure}: {operation}: {problem}").into()
    }
}

/// Runs one slice. `registers` is the stack from `bottom` up, and `here.base` counts from there.
#[inline(always)]
fn execute<'m>(
    m: &'m Mutator,
    program: &Program,
    runtime: &mut Runtime,
    registers: &mut [Value<'m>],
    bottom: usize,
    here: &mut Position,
    escapes: &mut Escapes,
) -> Result<Stop, Fault> {
    let (code, globals) = (&program.code[..], program.globals.get(m).view());
    let highest_base = registers.len() - program.largest_frame;
    let unbound = |index: u32| Fault::from(format!("{} is not defined", program.global_names[index as usize]));

    macro_rules! register {
        ($register:expr) => {
            registers[here.base + usize::from($register)]
        };
    }
    macro_rules! jump {
        ($skip:expr) => {
            here.next = here.next.wrapping_add_signed($skip as isize)
        };
    }
    macro_rules! branch {
        ($branch:expr, |$left:ident $(, $right:ident)?| $test:expr) => {{
            let branch: Branch = $branch;
            let $left = register!(branch.left);
            $(let $right = register!(branch.right);)?
            if ($test) == branch.when {
                jump!(branch.skip);
            }
        }};
    }
    macro_rules! operate {
        ($operation:expr, $operands:expr) => {{
            let Operands { to, left, right } = $operands;
            register!(to) = $operation(m, register!(left), register!(right))?;
        }};
    }
    macro_rules! call {
        ($closure:expr, $count:expr) => {
            (here.next, here.count) = (expect::<Closure>(m, "a procedure", $closure)?.head.0 as usize, $count)
        };
    }

    loop {
        let op = &code[here.next];
        here.next += 1;
        match *op {
            Op::Move { to, from } => register!(to) = register!(from),
            Op::Immediate { to, value } => register!(to) = value,
            Op::Global { to, index } => match globals[index as usize].get(m) {
                UNDEFINED => return Err(unbound(index)),
                value => register!(to) = value,
            },
            Op::SetGlobal { from, index, is_definition } => match &globals[index as usize] {
                global if is_definition || global.get(m) != UNDEFINED => global.set(m, register!(from)),
                _ => return Err(unbound(index)),
            },
            Op::Captured { to, index } => {
                register!(to) = expect::<Closure>(m, "a procedure", register!(CLOSURE))?.tail[index as usize].get(m);
            }
            Op::Box { at } => register!(at) = m.alloc(NewVariable { value: register!(at) })?.into(),
            Op::Unbox { to, from } => match expect::<Variable>(m, "a variable", register!(from))?.value.get(m) {
                UNDEFINED => return Err("a variable is used before its definition".into()),
                value => register!(to) = value,
            },
            Op::SetBox { variable, from } => {
                expect::<Variable>(m, "a variable", register!(variable))?.value.set(m, register!(from));
            }
            Op::Closure { at, count, entry } => {
                let captured = &registers[here.base + usize::from(at)..];
                register!(at) = m.alloc_tailed::<_, Field>(Entry(entry), count.into(), |index| captured[index])?.into();
            }

            Op::Jump { skip } => jump!(skip),
            Op::Loop { skip, live } => {
                jump!(skip);
                if m.is_poll_due() {
                    return Ok(Stop::Yield { live: live.into(), room: 0 });
                }
            }
            Op::IfTrue(branch) => branch!(branch, |value| value != FALSE),
            Op::IfNull(branch) => branch!(branch, |value| value == NIL),
            Op::IfPair(branch) => branch!(branch, |value| value.downcast::<Pair>().is_some()),
            Op::IfEq(branch) => branch!(branch, |left, right| left == right),
            Op::IfEqv(branch) => branch!(branch, |left, right| is_eqv(left, right)),
            Op::IfSameNumber(branch) => branch!(branch, |left, right| compare(m, left, right, Ordering::is_eq)?),
            Op::IfLess(branch) => branch!(branch, |left, right| compare(m, left, right, Ordering::is_lt)?),
            Op::IfAtMost(branch) => branch!(branch, |left, right| compare(m, left, right, Ordering::is_le)?),

            Op::Enter { required, has_rest } => {
                let required = usize::from(required);
                check_arity(here.count, required, if has_rest { usize::MAX } else { required })?;
                if has_rest {
                    let rest = &registers[here.base + ARGUMENTS..][required..here.count];
                    register!(ARGUMENTS + required) = list(m, rest, NIL)?;
                }
                if m.is_poll_due() || here.base > highest_base {
                    return Ok(Stop::Yield { live: ARGUMENTS + required + usize::from(has_rest), room: 0 });
                }
            }
            Op::Call { at, count } => {
                register!(at + RETURN_POINT) =
                    Value::wrapping_int((here.next as i64) << Register::BITS | i64::from(at));
                call!(register!(at), count.into());
                here.base += usize::from(at);
            }
            Op::TailCall { at, count } => {
                call!(register!(at), count.into());
                register!(CLOSURE) = register!(at);
                for argument in FIRST_ARGUMENT..FIRST_ARGUMENT + count {
                    register!(argument) = register!(at + argument);
                }
            }
            Op::Return { from } => {
                register!(CLOSURE) = register!(from);
                let point = register!(RETURN_POINT).as_int().unwrap_or_default();
                let (at, is_below_slice) = (usize::from(point as Register), usize::from(point as Register) > here.base);
                (here.next, here.base) = ((point >> Register::BITS) as usize, here.base.wrapping_sub(at));
                if is_below_slice {
                    return Ok(Stop::Yield { live: at + 1, room: 0 });
                }
            }
            Op::Primitive { at, count, index } => {
                let arguments = &registers[here.base + usize::from(at)..][..count.into()];
                register!(at) = PRIMITIVES[usize::from(index)].call(m, arguments, runtime)?;
            }
            Op::PrimitiveBody { index } => {
                let arguments = &registers[here.base + ARGUMENTS..][..here.count];
                register!(CLOSURE) = PRIMITIVES[usize::from(index)].call(m, arguments, runtime)?;
            }
            Op::Apply => {
                let (procedure, arguments) = (register!(ARGUMENTS), items(m, register!(ARGUMENTS + 1))?);
                let room = ARGUMENTS + arguments.len();
                if here.base + room > registers.len() {
                    here.next -= 1;
                    return Ok(Stop::Yield { live: ARGUMENTS + 2, room });
                }
                call!(procedure, arguments.len());
                register!(CLOSURE) = procedure;
                registers[here.base + ARGUMENTS..][..here.count].copy_from_slice(&arguments);
            }
            Op::Catch { to } => {
                escapes.1 += 1;
                let landing = Position { next: here.next + 1, base: bottom + here.base, count: 0 };
                escapes.0.push(Escape { serial: escapes.1, landing });
                register!(to) = Value::wrapping_int(escapes.1);
            }
            Op::Uncatch => drop(escapes.0.pop()),
            Op::Throw => return Ok(Stop::Throw { escape: register!(ARGUMENTS).as_int().unwrap_or_default() }),
            Op::Halt => return Ok(Stop::Halt),

            Op::Car { to, from } => register!(to) = pair(m, register!(from))?.car.get(m),
            Op::Cdr { to, from } => register!(to) = pair(m, register!(from))?.cdr.get(m),
            Op::Cons(operands) => operate!(cons, operands),
            Op::VectorRef(operands) => operate!(vector_ref, operands),
            Op::Add(operands) => operate!(add, operands),
            Op::AddFixnum { to, from, fixnum } => register!(to) = add(m, register!(from), fixnum.into())?,
            Op::Subtract(operands) => operate!(subtract, operands),
            Op::Multiply(operands) => operate!(multiply, operands),
        }
    }
}
