//! Compiles the special forms.

use crate::code::{Op, Operands, Register};
use crate::compiler::{Compiled, Compiler};
use crate::printer::brief;
use crate::syntax::{
    Meaning, Names, Statement, bindings, form_items, items_if_list, malformed, name, record_definitions,
};
use crate::value::*;

const KEYWORDS: &str = "quote quasiquote lambda set! if when unless begin let let* letrec letrec* do cond case else";

impl<'m> Compiler<'_, 'm> {
    /// Compiles the list `form`, whose items are `items`.
    pub fn compound(&mut self, form: Value<'m>, items: &[Value<'m>], is_tail: bool) -> Compiled {
        let (m, to) = (self.m, self.current.top);
        let Some((&head, operands)) = items.split_first() else { return Err(malformed(m, form)) };
        match (self.standard_name(head).unwrap_or(""), operands) {
            ("quote", &[datum]) => self.constant(datum, is_tail),
            ("quasiquote", &[template]) => self.quasiquote(template, 0).map(|()| self.deliver(to, to, is_tail)),
            ("lambda", &[parameters, ref body @ ..]) => {
                self.lambda("a lambda", false, parameters, body).map(|()| self.deliver(to, to, is_tail))
            }
            ("set!", &[variable, value]) => {
                let from = self.operand(value)?;
                self.assign(name(m, variable)?, from);
                self.current.top = to;
                self.constant(UNSPECIFIED, is_tail)
            }
            ("if", &[test, then, ref otherwise @ ..]) if otherwise.len() < 2 => {
                self.choice(test, &[then], otherwise, is_tail)
            }
            ("when", &[test, ref body @ ..]) => self.choice(test, body, &[], is_tail),
            ("unless", &[test, ref body @ ..]) => self.choice(test, &[], body, is_tail),
            ("begin", _) => self.sequence(operands, is_tail),
            (keyword @ ("and" | "or"), _) => self.connective(keyword == "or", operands, is_tail),
            ("cond", _) => self.clauses(None, operands, is_tail),
            ("case", &[key, ref clauses @ ..]) => {
                let key = self.operand(key)?;
                self.inner_value(to, is_tail, |this| this.clauses(Some(key), clauses, is_tail))
            }
            ("let", &[label, variables, ref body @ ..]) if as_symbol(label).is_some() => {
                let (parameters, operands): (Vec<_>, Vec<_>) = bindings(m, variables)?.into_iter().unzip();
                let meaning = Meaning::Procedure { parameters: list(m, &parameters, NIL)?, body: body.to_vec() };
                self.scoped(|this| {
                    this.define_all(&[Statement { name: Some(name(m, label)?), meaning }])?;
                    this.inner_value(to, false, |this| this.expression(label, false))
                })?;
                self.call(&operands, is_tail)
            }
            (keyword @ ("let" | "let*" | "letrec" | "letrec*"), &[variables, ref body @ ..]) => {
                self.bind_all(keyword, &bindings(m, variables)?)?;
                self.inner_value(to, is_tail, |this| this.body(body, is_tail))
            }
            ("do", &[variables, exit, ref body @ ..]) => self.do_loop(variables, exit, body, is_tail),
            ("define" | "define-record-type", _) => {
                Err(format!("a definition cannot go here: {}", brief(m, form)).into())
            }
            ("define-syntax" | "let-syntax" | "letrec-syntax", _) => Err("this Scheme has no macros".into()),
            (keyword, _) if KEYWORDS.split(' ').any(|known| known == keyword) => Err(malformed(m, form)),
            _ => self.application(head, operands, is_tail),
        }
    }

    /// Compiles an expression above some variables, and moves its value down to `to`.
    fn inner_value(&mut self, to: Register, is_tail: bool, inner: impl FnOnce(&mut Self) -> Compiled) -> Compiled {
        let from = self.current.top;
        self.scoped(inner)?;
        if !is_tail {
            self.deliver(from, to, false);
        }
        Ok(())
    }

    fn sequence(&mut self, forms: &[Value<'m>], is_tail: bool) -> Compiled {
        let Some((&last, leading)) = forms.split_last() else { return self.constant(UNSPECIFIED, is_tail) };
        leading.iter().try_for_each(|&form| self.expression(form, false))?;
        self.expression(last, is_tail)
    }

    /// A jump past the other arms of a choice, unless this one has returned.
    fn leave(&mut self, is_tail: bool) -> Option<usize> {
        (!is_tail).then(|| self.emit(Op::Jump { skip: 0 }))
    }

    fn choice(&mut self, test: Value<'m>, then: &[Value<'m>], otherwise: &[Value<'m>], is_tail: bool) -> Compiled {
        let to_otherwise = self.jumps_if(test, false)?;
        self.sequence(then, is_tail)?;
        let to_end = self.leave(is_tail);
        self.land(to_otherwise);
        self.sequence(otherwise, is_tail)?;
        self.land(to_end);
        Ok(())
    }

    /// `and` or `or`, which stops at the first operand whose truth is `decisive`.
    fn connective(&mut self, decisive: bool, operands: &[Value<'m>], is_tail: bool) -> Compiled {
        let Some((&last, leading)) = operands.split_last() else { return self.constant(boolean(!decisive), is_tail) };
        let (to, mut to_end) = (self.current.top, Vec::new());
        for &operand in leading {
            self.expression(operand, false)?;
            to_end.push(self.branch(Op::IfTrue, to, to, decisive));
        }
        self.expression(last, is_tail)?;
        self.land(to_end);
        self.deliver(to, to, is_tail);
        Ok(())
    }

    /// The clauses of a `cond`, or of a `case` with its `key`.
    fn clauses(&mut self, key: Option<Register>, clauses: &[Value<'m>], is_tail: bool) -> Compiled {
        let (m, to, mut to_end) = (self.m, self.current.top, Vec::new());
        for &clause in clauses {
            let [test, ref body @ ..] = form_items(m, clause)?[..] else { return Err(malformed(m, clause)) };
            let receiver = matches!(*body, [arrow, _] if self.standard_name(arrow) == Some("=>")).then(|| body[1]);
            let to_next = if self.standard_name(test) == Some("else") {
                Vec::new()
            } else if let Some(key) = key {
                let mut matches = Vec::new();
                for datum in form_items(m, test)? {
                    self.constant(datum, false)?;
                    matches.push(self.branch(Op::IfEqv, to, key, true));
                }
                let to_next = self.emit(Op::Jump { skip: 0 });
                self.land(matches);
                vec![to_next]
            } else if receiver.is_some() || body.is_empty() {
                self.expression(test, false)?;
                vec![self.branch(Op::IfTrue, to, to, false)]
            } else {
                self.jumps_if(test, false)?
            };
            match receiver {
                Some(receiver) => self.scoped(|this| this.pass_to(receiver, key.unwrap_or(to), is_tail))?,
                None if body.is_empty() && !to_next.is_empty() && key.is_none() => self.deliver(to, to, is_tail),
                None => self.sequence(body, is_tail)?,
            }
            to_end.extend(self.leave(is_tail));
            self.land(to_next);
        }
        self.constant(UNSPECIFIED, is_tail)?;
        self.land(to_end);
        Ok(())
    }

    fn pass_to(&mut self, receiver: Value<'m>, from: Register, is_tail: bool) -> Compiled {
        let (to, argument) = (self.claim()?, self.runtime.intern(self.m, "%argument")?);
        self.deliver(from, to, false);
        self.bind(name(self.m, argument)?, to, false);
        self.inner_value(to, is_tail, |this| this.application(receiver, &[argument], is_tail))
    }

    fn bind_all(&mut self, keyword: &str, bindings: &[(Value<'m>, Value<'m>)]) -> Compiled {
        if keyword.starts_with("letrec") {
            let definitions = bindings.iter().map(|&(variable, value)| self.definition(variable, value));
            return self.define_all(&definitions.collect::<Compiled<Vec<_>>>()?);
        }
        for group in bindings.chunks(if keyword == "let*" { 1 } else { usize::MAX }) {
            let registers = group.iter().map(|&(_, value)| self.push(value)).collect::<Compiled<Vec<_>>>()?;
            for (&(variable, _), register) in group.iter().zip(registers) {
                self.bind(name(self.m, variable)?, register, false);
            }
        }
        Ok(())
    }

    fn do_loop(&mut self, variables: Value<'m>, exit: Value<'m>, body: &[Value<'m>], is_tail: bool) -> Compiled {
        let (m, first, mut steps) = (self.m, self.current.top, Vec::new());
        let [test, ref results @ ..] = form_items(m, exit)?[..] else { return Err(malformed(m, exit)) };
        for variable in form_items(m, variables)? {
            let ([variable @ step, start] | [variable, start, step]) = form_items(m, variable)?[..] else {
                return Err(malformed(m, variable));
            };
            steps.push((name(m, variable)?, self.push(start)?, step));
        }
        // Each round boxes afresh, since a closure may have kept the last round's variables.
        let (start, live) = (self.current.code.len(), self.current.top);
        steps.iter().for_each(|&(variable, register, _)| self.bind(variable, register, false));
        let to_exit = self.jumps_if(test, true)?;
        body.iter().try_for_each(|&form| self.expression(form, false))?;
        self.scoped(|this| steps.iter().try_for_each(|&(.., step)| this.push(step).map(drop)))?;
        (first..live).zip(live..).for_each(|(to, from)| self.deliver(from, to, false));
        self.emit(Op::Loop { skip: start as i32 - self.current.code.len() as i32 - 1, live });
        self.land(to_exit);
        self.inner_value(first, is_tail, |this| this.sequence(results, is_tail))
    }

    fn definition(&self, variable: Value<'m>, value: Value<'m>) -> Compiled<Statement<'m>> {
        let meaning = match items_if_list(self.m, value)[..] {
            [head, parameters, ref body @ ..] if self.standard_name(head) == Some("lambda") => {
                Meaning::Procedure { parameters, body: body.to_vec() }
            }
            _ => Meaning::Expression(value),
        };
        Ok(Statement { name: Some(name(self.m, variable)?), meaning })
    }

    /// Sorts the forms of a body or a file into definitions and expressions.
    pub fn statements(&self, forms: &[Value<'m>]) -> Compiled<Vec<Statement<'m>>> {
        let (m, mut statements, mut pending) = (self.m, Vec::new(), Vec::from_iter(forms.iter().rev().copied()));
        while let Some(form) = pending.pop() {
            let items = items_if_list(m, form);
            match (items.first().and_then(|&head| self.standard_name(head)), &items[..]) {
                (Some("begin"), [_, forms @ ..]) if !forms.is_empty() => pending.extend(forms.iter().rev()),
                (Some("import"), _) if self.current.top == 0 => {}
                (Some("define-record-type"), _) => statements.extend(record_definitions(m, self.runtime, form)?),
                (Some("define"), &[_, target, ref body @ ..]) => statements.push(match (split(m, target), body) {
                    (Some((variable, parameters)), _) => {
                        let meaning = Meaning::Procedure { parameters, body: body.to_vec() };
                        Statement { name: Some(name(m, variable)?), meaning }
                    }
                    (None, &[value]) => self.definition(target, value)?,
                    _ => return Err(malformed(m, form)),
                }),
                _ => statements.push(Statement { name: None, meaning: Meaning::Expression(form) }),
            }
        }
        Ok(statements)
    }

    pub fn body(&mut self, forms: &[Value<'m>], is_tail: bool) -> Compiled {
        let (to, mut statements) = (self.current.top, self.statements(forms)?);
        let expressions =
            statements.split_off(statements.iter().rposition(|it| it.name.is_some()).map_or(0, |last| last + 1));
        if expressions.is_empty() {
            return Err(
                format!("a body must end in an expression: {}", brief(self.m, list(self.m, forms, NIL)?)).into()
            );
        }
        self.define_all(&statements)?;
        let forms = Vec::from_iter(expressions.iter().flat_map(|statement| statement.meaning.forms()).copied());
        self.inner_value(to, is_tail, |this| this.sequence(&forms, is_tail))
    }

    /// `letrec*`. Only a name that is assigned, or mentioned before it has its value, needs a box.
    fn define_all(&mut self, statements: &[Statement<'m>]) -> Compiled {
        let (mut mentioned, mut boxed) = (Names::new(), Names::new());
        for (index, Statement { name, meaning }) in statements.iter().enumerate() {
            let is_procedure = matches!(meaning, Meaning::Procedure { .. });
            let is_mentioned_earlier = name.is_some_and(|name| mentioned.contains(name));
            if !is_procedure || index + 1 < statements.len() {
                mentioned.extend(meaning.names(self.m));
            }
            let Some(name) = *name else { continue };
            if is_mentioned_earlier || (!is_procedure && mentioned.contains(name)) || self.assigned.contains(name) {
                boxed.insert(name);
                self.constant(UNDEFINED, false)?;
                let register = self.claim()?;
                self.bind(name, register, true);
            }
        }
        for Statement { name, meaning } in statements {
            let own_name = name.unwrap_or("");
            self.meaning(meaning, own_name, !self.assigned.contains(own_name))?;
            if boxed.contains(own_name) {
                self.scoped(|this| this.claim().map(|from| this.assign(own_name, from)))?;
            } else if name.is_some() {
                let register = self.claim()?;
                self.bind(own_name, register, false);
            }
        }
        Ok(())
    }

    /// The keyword and operand of `(unquote x)` and its like.
    fn quotation(&self, form: Value<'m>) -> Option<(&'m str, Value<'m>)> {
        let (head, rest) = split(self.m, form)?;
        let keyword = as_symbol(head).filter(|name| matches!(*name, "quasiquote" | "unquote" | "unquote-splicing"))?;
        split(self.m, rest).filter(|&(_, end)| end == NIL).map(|(operand, _)| (keyword, operand))
    }

    /// Builds `template`, which is inside `depth` further quasiquotes.
    fn quasiquote(&mut self, template: Value<'m>, depth: usize) -> Compiled {
        let (m, to) = (self.m, self.current.top);
        if template.downcast::<Vector>().is_some() {
            let items = list(m, &Vec::from_iter(parts(m, template)), NIL)?;
            self.scoped(|this| this.quasiquote(items, depth))?;
            self.current.code.extend(Self::primitive("list->vector", to, 1));
            return Ok(());
        }
        let depth = match self.quotation(template) {
            Some(("unquote", operand)) if depth == 0 => return self.expression(operand, false),
            Some(("quasiquote", _)) => depth + 1,
            Some(_) => depth.checked_sub(1).ok_or_else(|| malformed(m, template))?,
            None if split(m, template).is_none() => return self.constant(template, false),
            None => depth,
        };
        self.scoped(|this| {
            let (mut rest, mut joins) = (template, Vec::new());
            while let Some((item, next)) = split(m, rest).filter(|_| rest == template || this.quotation(rest).is_none())
            {
                if let (Some(("unquote-splicing", operand)), 0) = (this.quotation(item), depth) {
                    joins.extend(Self::primitive("append", this.push(operand)?, 2));
                } else {
                    this.quasiquote(item, depth)?;
                    let left = this.claim()?;
                    joins.push(Op::Cons(Operands { to: left, left, right: left + 1 }));
                }
                rest = next;
            }
            this.quasiquote(rest, depth)?;
            this.current.code.extend(joins.into_iter().rev());
            Ok(())
        })
    }
}
