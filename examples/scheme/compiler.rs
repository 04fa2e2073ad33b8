//! Compiles a whole program, once: variables, procedures and calls. The special forms are in `forms.rs`.
//!
//! An expression leaves its value in the first free register, or returns it if it is in tail position. Closures copy
//! the variables that they use, so a variable that is assigned lives in a box. Nothing here polls, so the compiler
//! keeps references in ordinary Rust collections.

use std::collections::HashMap;
use std::mem;

use g1gc::Mutator;

use crate::code::{Branch, CLOSURE, FIRST_ARGUMENT, Op, Operands, Program, Register};
use crate::primitives::PRIMITIVES;
use crate::reader::read_all;
use crate::syntax::{Meaning, Names, Statement, assigned_in, form_items, items_if_list, name};
use crate::value::*;

pub const DEEPEST_NESTING: usize = 10_000;
const MOST_REGISTERS: Register = 65_000;

pub type Compiled<T = ()> = Result<T, Fault>;

#[derive(Clone, Copy)]
enum Place {
    Register(Register),
    Captured(u32),
}

#[derive(Clone, Copy)]
pub struct Local<'m> {
    name: &'m str,
    place: Place,
    is_boxed: bool,
}

/// A procedure that is being compiled.
#[derive(Default)]
pub struct Procedure<'m> {
    pub code: Vec<Op>,
    pub locals: Vec<Local<'m>>,
    /// The first free register.
    pub top: Register,
    /// What it captures, as the enclosing procedure knows them.
    captures: Vec<Local<'m>>,
}

pub struct Compiler<'a, 'm> {
    pub m: &'m Mutator,
    pub runtime: &'a Runtime,
    pub current: Procedure<'m>,
    /// The names that the current top-level form assigns.
    pub assigned: Names<'m>,
    enclosing: Vec<Procedure<'m>>,
    nesting: usize,
    code: Vec<Op>,
    procedures: Vec<(usize, String)>,
    largest_frame: Register,
    /// The name and first value of each global variable or constant. The built-in procedures come first.
    globals: Vec<(&'m str, Value<'m>)>,
    global_indexes: HashMap<&'m str, u32>,
    built_in_count: u32,
}

pub fn compile(m: &Mutator, runtime: &Runtime, source: &str) -> Compiled<Program> {
    let (current, assigned, enclosing, code, procedures, globals, global_indexes) = Default::default();
    let (nesting, largest_frame, built_in_count) = (0, 8, 0);
    let mut compiler = Compiler {
        m,
        runtime,
        current,
        assigned,
        enclosing,
        nesting,
        code,
        procedures,
        largest_frame,
        globals,
        global_indexes,
        built_in_count,
    };
    compiler.define_built_ins()?;
    compiler.unit(include_str!("prelude.scm"))?;
    compiler.unit(source)?;
    compiler.emit(Op::Halt);
    let main = mem::take(&mut compiler.current.code);
    let start = compiler.install("the top level", &main) as usize;
    let Compiler { code, procedures, globals, largest_frame, .. } = compiler;
    let global_names = globals.iter().map(|&(name, _)| name.to_owned()).collect();
    let globals = m.root(m.alloc_array::<Field>(globals.len(), |index| globals[index].1)?);
    Ok(Program { code, start, largest_frame: largest_frame.into(), globals, global_names, procedures })
}

/// The steps of `car`, `cdr`, `cadr` and so on, from `from` to `to`.
fn accessor_steps(name: &str, from: Register, to: Register) -> impl Iterator<Item = Op> {
    name[1..name.len() - 1].chars().rev().enumerate().map(move |(index, letter)| {
        let from = if index == 0 { from } else { to };
        if letter == 'a' { Op::Car { to, from } } else { Op::Cdr { to, from } }
    })
}

fn is_accessor(name: &str) -> bool {
    name.strip_prefix('c').is_some_and(|rest| rest.trim_start_matches(['a', 'd']) == "r")
}

impl<'m> Compiler<'_, 'm> {
    fn define_built_ins(&mut self) -> Compiled {
        let (enter, first) = (|required| Op::Enter { required, has_rest: false }, FIRST_ARGUMENT);
        for (primitive, index) in PRIMITIVES.iter().zip(0..) {
            self.define_built_in(primitive.name, &[Op::PrimitiveBody { index }, Op::Return { from: CLOSURE }])?;
        }
        // The bits of each number, after the leading one, spell up to four steps.
        for steps in 2..32 {
            let name = format!("c{}r", format!("{steps:b}")[1..].replace('0', "a").replace('1', "d"));
            let code = [enter(1)].into_iter().chain(accessor_steps(&name, first, first));
            self.define_built_in(&name, &Vec::from_iter(code.chain([Op::Return { from: first }])))?;
        }
        let at = first + 1;
        let catch =
            [Op::Move { to: at, from: first }, Op::Catch { to: at + first }, Op::Call { at, count: 1 }, Op::Uncatch];
        self.define_built_in("%catch", &[&[enter(1)], &catch[..], &[Op::Return { from: at }]].concat())?;
        self.define_built_in("%throw", &[enter(2), Op::Throw])?;
        self.define_built_in("%apply", &[enter(2), Op::Apply])?;
        self.built_in_count = self.globals.len() as u32;
        Ok(())
    }

    fn define_built_in(&mut self, text: &str, code: &[Op]) -> Compiled {
        let closure = self.m.alloc_tailed::<_, Field>(Entry(self.install(text, code)), 0, |_| NIL)?;
        let index = self.global(name(self.m, self.runtime.intern(self.m, text)?)?);
        self.globals[index as usize].1 = closure.into();
        Ok(())
    }

    /// Adds a procedure's code to the program, and says where it starts.
    fn install(&mut self, name: &str, code: &[Op]) -> u32 {
        let start = self.code.len();
        self.procedures.push((start, name.to_owned()));
        self.code.extend(code);
        start as u32
    }

    fn unit(&mut self, source: &str) -> Compiled {
        let (m, forms) = (self.m, read_all(self.m, self.runtime, source)?);
        let statements = self.statements(&forms)?;
        // What it changes gets a variable of its own, so that earlier code keeps the meaning that it was written for.
        let defined = statements.iter().filter_map(|statement| statement.name);
        for name in Names::from_iter(forms.iter().flat_map(|&form| assigned_in(m, form)).chain(defined)) {
            if let Some(old) = self.global_indexes.remove(name) {
                let index = self.global(name);
                self.emit(Op::Global { to: 0, index: old });
                self.emit(Op::SetGlobal { from: 0, index, is_definition: true });
            }
        }
        for Statement { name, meaning } in statements {
            self.assigned = meaning.forms().iter().flat_map(|&form| assigned_in(m, form)).collect();
            if let Some(name) = name {
                let index = self.global(name);
                self.meaning(&meaning, name, false)?;
                self.emit(Op::SetGlobal { from: 0, index, is_definition: true });
            } else {
                self.meaning(&meaning, "", false)?;
            }
        }
        Ok(())
    }

    /// Says where the instruction is.
    pub fn emit(&mut self, op: Op) -> usize {
        self.current.code.push(op);
        self.current.code.len() - 1
    }

    /// Has `jumps` lead to the next instruction.
    pub fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        use Op::*;
        for jump in jumps {
            let distance = (self.current.code.len() - jump - 1) as i32;
            match &mut self.current.code[jump] {
                Jump { skip } => *skip = distance,
                IfTrue(branch) | IfNull(branch) | IfPair(branch) | IfEq(branch) | IfEqv(branch)
                | IfSameNumber(branch) | IfLess(branch) | IfAtMost(branch) => branch.skip = distance,
                _ => unreachable!("only jumps land"),
            }
        }
    }

    /// Takes the first free register.
    pub fn claim(&mut self) -> Compiled<Register> {
        self.current.top += 1;
        if self.current.top > MOST_REGISTERS {
            return Err(format!("a procedure has more than {MOST_REGISTERS} variables and pending operands").into());
        }
        // The free register is written to as well.
        self.largest_frame = self.largest_frame.max(self.current.top + 1);
        Ok(self.current.top - 1)
    }

    /// Runs `action`, and then frees the registers and names that it took.
    pub fn scoped<R>(&mut self, action: impl FnOnce(&mut Self) -> Compiled<R>) -> Compiled<R> {
        let (top, locals) = (self.current.top, self.current.locals.len());
        self.nesting += 1;
        if self.nesting > DEEPEST_NESTING {
            return Err("the code is nested too deeply".into());
        }
        let outcome = action(self)?;
        self.current.locals.truncate(locals);
        (self.current.top, self.nesting) = (top, self.nesting - 1);
        Ok(outcome)
    }

    /// Makes `from` the value of the expression whose register is `to`.
    pub fn deliver(&mut self, from: Register, to: Register, is_tail: bool) {
        if is_tail {
            self.emit(Op::Return { from });
        } else if from != to {
            self.emit(Op::Move { to, from });
        }
    }

    pub fn constant(&mut self, value: Value<'m>, is_tail: bool) -> Compiled {
        let (to, index) = (self.current.top, self.globals.len() as u32);
        if let Some(value) = value.as_immediate() {
            self.emit(Op::Immediate { to, value });
        } else {
            self.globals.push(("", value));
            self.emit(Op::Global { to, index });
        }
        self.deliver(to, to, is_tail);
        Ok(())
    }

    fn global(&mut self, name: &'m str) -> u32 {
        *self.global_indexes.entry(name).or_insert_with(|| {
            self.globals.push((name, UNDEFINED));
            self.globals.len() as u32 - 1
        })
    }

    /// Names a register, and boxes it if need be.
    pub fn bind(&mut self, name: &'m str, at: Register, must_box: bool) {
        let is_boxed = must_box || self.assigned.contains(name);
        self.current.code.extend(is_boxed.then_some(Op::Box { at }));
        self.current.locals.push(Local { name, place: Place::Register(at), is_boxed });
    }

    /// Finds a variable, and has each procedure between here and its own capture it.
    fn local(&mut self, name: &str) -> Option<Local<'m>> {
        let find = |procedure: &Procedure<'m>| procedure.locals.iter().rfind(|local| local.name == name).copied();
        find(&self.current).or_else(|| {
            let (depth, local) =
                self.enclosing.iter().enumerate().rev().find_map(|(depth, outer)| Some((depth, find(outer)?)))?;
            Some(self.enclosing[depth + 1..].iter_mut().chain([&mut self.current]).fold(local, |outer, procedure| {
                let known = procedure.captures.iter().position(|local| local.name == name);
                let index = known.unwrap_or(procedure.captures.len());
                procedure.captures.extend(known.is_none().then_some(outer));
                Local { place: Place::Captured(index as u32), ..outer }
            }))
        })
    }

    /// The name in `form`, if the program has given it no meaning of its own.
    pub fn standard_name(&self, form: Value<'m>) -> Option<&'m str> {
        let mut locals = self.enclosing.iter().chain([&self.current]).flat_map(|procedure| &procedure.locals);
        as_symbol(form)
            .filter(|name| self.global_indexes.get(name).is_none_or(|&index| index < self.built_in_count))
            .filter(|&name| locals.all(|local| local.name != name))
    }

    /// The register with the variable or its box, which is the free one unless it has its own.
    fn fetch(&mut self, local: Local) -> Register {
        match (local.place, self.current.top) {
            (Place::Register(register), _) => register,
            (Place::Captured(index), to) => {
                self.emit(Op::Captured { to, index });
                to
            }
        }
    }

    /// The same for the variable's value.
    fn variable(&mut self, name: &'m str) -> Register {
        let to = self.current.top;
        let op = match self.local(name) {
            Some(local) if local.is_boxed => Op::Unbox { to, from: self.fetch(local) },
            Some(local) => return self.fetch(local),
            None => Op::Global { to, index: self.global(name) },
        };
        self.emit(op);
        to
    }

    /// Stores `from`, which is not the free register, in a variable that is global or boxed.
    pub fn assign(&mut self, name: &'m str, from: Register) {
        let op = match self.local(name) {
            Some(local) => Op::SetBox { variable: self.fetch(local), from },
            None => Op::SetGlobal { from, index: self.global(name), is_definition: false },
        };
        self.emit(op);
    }

    pub fn expression(&mut self, form: Value<'m>, is_tail: bool) -> Compiled {
        let to = self.current.top;
        if let Some(name) = as_symbol(form) {
            let from = self.variable(name);
            self.deliver(from, to, is_tail);
            Ok(())
        } else if form == NIL || form.downcast::<Pair>().is_some() {
            let items = form_items(self.m, form)?;
            self.scoped(|this| this.compound(form, &items, is_tail))
        } else {
            self.constant(form, is_tail)
        }
    }

    /// Computes `form` into a register of its own.
    pub fn push(&mut self, form: Value<'m>) -> Compiled<Register> {
        self.expression(form, false)?;
        self.claim()
    }

    /// The same, but a variable that is in a register stays there.
    pub fn operand(&mut self, form: Value<'m>) -> Compiled<Register> {
        let Some(name) = as_symbol(form) else { return self.push(form) };
        let register = self.variable(name);
        if register == self.current.top { self.claim() } else { Ok(register) }
    }

    /// Computes a definition's value. If `is_constant`, a procedure may take its own closure for `name`.
    pub fn meaning(&mut self, meaning: &Meaning<'m>, name: &'m str, is_constant: bool) -> Compiled {
        match meaning {
            Meaning::Expression(form) => self.expression(*form, false),
            Meaning::Procedure { parameters, body } => self.lambda(name, is_constant, *parameters, body),
        }
    }

    pub fn lambda(
        &mut self,
        own_name: &'m str,
        is_constant: bool,
        mut rest: Value<'m>,
        body: &[Value<'m>],
    ) -> Compiled {
        let (m, mut parameters) = (self.m, Vec::new());
        while let Some((parameter, next)) = split(m, rest) {
            parameters.push(name(m, parameter)?);
            rest = next;
        }
        let enter = Op::Enter { required: parameters.len() as u16, has_rest: rest != NIL };
        parameters.extend((rest != NIL).then(|| name(m, rest)).transpose()?);
        let own = is_constant.then_some(Local { name: own_name, place: Place::Register(CLOSURE), is_boxed: false });
        let inner =
            Procedure { code: vec![enter], locals: Vec::from_iter(own), top: FIRST_ARGUMENT, captures: Vec::new() };
        self.enclosing.push(mem::replace(&mut self.current, inner));
        for parameter in parameters {
            let register = self.claim()?;
            self.bind(parameter, register, false);
        }
        self.scoped(|this| this.body(body, true))?;
        let Procedure { code, captures, .. } =
            mem::replace(&mut self.current, self.enclosing.pop().unwrap_or_default());
        let closure =
            Op::Closure { at: self.current.top, count: captures.len() as u16, entry: self.install(own_name, &code) };
        self.scoped(|this| {
            for local in captures {
                let (from, to) = (this.fetch(local), this.claim()?);
                this.deliver(from, to, false);
            }
            Ok(())
        })?;
        self.emit(closure);
        Ok(())
    }

    /// Calls the procedure in the free register.
    pub fn call(&mut self, operands: &[Value<'m>], is_tail: bool) -> Compiled {
        let (at, return_point, start) = (self.claim()?, self.claim()?, self.current.code.len());
        operands.iter().try_for_each(|&operand| self.push(operand).map(drop))?;
        if self.current.code[start..].iter().any(|op| matches!(op, Op::Call { .. } | Op::Loop { .. })) {
            // Until the call sets it, what this register last held would be kept alive.
            self.current.code.insert(start, Op::Immediate { to: return_point, value: NIL });
        }
        let count = operands.len() as u16;
        self.emit(if is_tail { Op::TailCall { at, count } } else { Op::Call { at, count } });
        Ok(())
    }

    /// Runs the primitive called `name` on the registers from `at` up.
    pub fn primitive(name: &str, at: Register, count: usize) -> Option<Op> {
        let index = PRIMITIVES.iter().position(|primitive| primitive.name == name)?;
        Some(Op::Primitive { at, count: count as u16, index: index as u16 })
    }

    pub fn application(&mut self, operator: Value<'m>, operands: &[Value<'m>], is_tail: bool) -> Compiled {
        let to = self.current.top;
        let name = self.standard_name(operator).filter(|name| self.global_indexes.contains_key(name)).unwrap_or("");
        let small = |value: Value| value.as_int().and_then(|fixnum| i16::try_from(fixnum).ok()).map(i32::from);
        let instruction: Option<fn(Operands) -> Op> = match name {
            "cons" => Some(Op::Cons),
            "vector-ref" => Some(Op::VectorRef),
            "+" => Some(Op::Add),
            "-" => Some(Op::Subtract),
            "*" => Some(Op::Multiply),
            _ => None,
        };
        if let (true, &[operand]) = (is_accessor(name), operands) {
            let from = self.operand(operand)?;
            self.current.code.extend(accessor_steps(name, from, to));
        } else if let ("+" | "-", &[left, right]) = (name, operands)
            && let Some(fixnum @ 1..) = small(right)
        {
            let from = self.operand(left)?;
            self.emit(Op::AddFixnum { to, from, fixnum: if name == "+" { fixnum } else { -fixnum } });
        } else if let (Some(instruction), &[left, right]) = (instruction, operands) {
            let (left, right) = (self.operand(left)?, self.operand(right)?);
            self.emit(instruction(Operands { to, left, right }));
        } else if let Some(op) = Self::primitive(name, to, operands.len()) {
            operands.iter().try_for_each(|&operand| self.push(operand).map(drop))?;
            self.emit(op);
        } else {
            self.expression(operator, false)?;
            return self.call(operands, is_tail);
        }
        self.deliver(to, to, is_tail);
        Ok(())
    }

    pub fn branch(&mut self, test: fn(Branch) -> Op, left: Register, right: Register, when: bool) -> usize {
        self.emit(test(Branch { left, right, when, skip: 0 }))
    }

    /// Jumps, yet to land, that are taken if the truth of `form` is `when`.
    pub fn jumps_if(&mut self, form: Value<'m>, when: bool) -> Compiled<Vec<usize>> {
        let items = items_if_list(self.m, form);
        let name = items.first().and_then(|&head| self.standard_name(head)).unwrap_or("");
        self.scoped(|this| {
            let (test, left, right): (fn(Branch) -> Op, _, _) = match (name, &items[..]) {
                ("not", &[_, operand]) => return this.jumps_if(operand, !when),
                ("and" | "or", &[_, ref leading @ .., last]) => {
                    let (decisive, mut early) = (name == "or", Vec::new());
                    for &operand in leading {
                        early.extend(this.jumps_if(operand, decisive)?);
                    }
                    let mut jumps = this.jumps_if(last, when)?;
                    if decisive == when {
                        jumps.extend(early)
                    } else {
                        this.land(early)
                    }
                    return Ok(jumps);
                }
                ("null?", &[_, operand]) => (Op::IfNull, operand, None),
                ("pair?", &[_, operand]) => (Op::IfPair, operand, None),
                ("zero?", &[_, operand]) => (Op::IfSameNumber, operand, Some(count(0))),
                ("eq?", &[_, left, right]) => (Op::IfEq, left, Some(right)),
                ("eqv?", &[_, left, right]) => (Op::IfEqv, left, Some(right)),
                ("=", &[_, left, right]) => (Op::IfSameNumber, left, Some(right)),
                ("<" | ">", &[_, left, right]) => (Op::IfLess, left, Some(right)),
                ("<=" | ">=", &[_, left, right]) => (Op::IfAtMost, left, Some(right)),
                _ => (Op::IfTrue, form, None),
            };
            let left = this.operand(left)?;
            let right = right.map_or(Ok(left), |right| this.operand(right))?;
            let (left, right) = if matches!(name, ">" | ">=") { (right, left) } else { (left, right) };
            Ok(vec![this.branch(test, left, right, when)])
        })
    }
}
