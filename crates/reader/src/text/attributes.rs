//! Attributes of functions, calls and parameters, and calling conventions.

use planish_ir::rules::{Rule, common};
use planish_ir::{
    Attributes, AttributesId, Convention, FunctionFlags, Keyword, Module, ParamAttributes, ParamFlags, Result, Type,
};

use super::Parser;
use super::cursor::{Cursor, Name};
use crate::build::attributes::{
    DENORMAL_MODES, add_denormal_modes, add_string, attribute_align, check_param_string, largest_in_range, merge,
};
use crate::build::module::apply;

/// The braces of `attributes #0 = { ... }`.
pub fn group(text: &mut Cursor, module: &Module) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    text.expect(b'{')?;
    while !text.eat(b'}') {
        if !function_attribute(text, module, &mut attributes)? {
            return text.expected("an attribute");
        }
    }
    Ok(attributes)
}

/// Reads one attribute, if one stands here.
fn function_attribute(text: &mut Cursor, module: &Module, attributes: &mut Attributes) -> Result<bool> {
    if text.peek() == b'"' {
        let (key, value) = string_attribute(text)?;
        add_string(attributes, key, value);
    } else if text.eat_word("denormal_fpenv") {
        add_denormal_modes(attributes, denormal_modes(text)?);
    } else if text.eat_word("memory") {
        attributes.flags |= memory(text)?;
    } else if text.eat_word("alignstack") {
        text.eat(b'=');
        attributes.stack_align = attribute_align(alignment(text)?);
    } else if let Some(flags) = text.eat_keyword::<FunctionFlags>() {
        attributes.flags |= flags;
        text.skip_parentheses()?;
    } else {
        // Any other word may start what follows the attributes.
        let rule = common::function_keyword(text.peek_word());
        if rule == Rule::Unknown {
            return Ok(false);
        }
        apply(module, rule, "attribute", text.peek_word(), text.position())?;
        text.word();
        if text.eat(b'=') { text.skip()? } else { text.skip_parentheses()? }
    }
    Ok(true)
}

/// The number after `align`.
#[inline]
pub fn alignment(text: &mut Cursor) -> Result<u64> {
    let bracketed = text.eat(b'(');
    let (start, align) = (*text, text.number::<u64>()?);
    if !align.is_power_of_two() || align > 1 << 32 {
        return start.error("an alignment must be a power of two, up to 2^32");
    }
    if bracketed {
        text.expect(b')')?;
    }
    Ok(align)
}

fn string_attribute(text: &mut Cursor) -> Result<(Box<str>, Box<str>)> {
    Ok((text.string()?, if text.eat(b'=') { text.string()? } else { Box::default() }))
}

/// Sums `(read, argmem: write)` over all kinds of memory.
fn memory(text: &mut Cursor) -> Result<FunctionFlags> {
    let mut flags = FunctionFlags::NO_READS | FunctionFlags::NO_WRITES;
    text.expect(b'(')?;
    loop {
        let start = *text;
        match text.word() {
            _ if text.eat(b':') => continue,
            b"none" => {}
            b"read" => flags -= FunctionFlags::NO_READS,
            b"write" => flags -= FunctionFlags::NO_WRITES,
            b"readwrite" => flags = FunctionFlags::empty(),
            _ => return start.expected("'none', 'read', 'write' or 'readwrite'"),
        }
        if !text.eat(b',') {
            return text.expect(b')').map(|()| flags);
        }
    }
}

/// `(dynamic, float: ieee|preservesign)`, as bitcode packs it.
fn denormal_modes(text: &mut Cursor) -> Result<u64> {
    let mode = |text: &mut Cursor| match DENORMAL_MODES.iter().position(|(name, _)| text.eat_word(name)) {
        Some(mode) => Ok(mode as u64),
        None => text.expected("a denormal mode, such as 'ieee'"),
    };
    let pair = |text: &mut Cursor| {
        let results = mode(text)?;
        Ok(results | if text.eat(b'|') { mode(text)? } else { results } << 2)
    };
    text.expect(b'(')?;
    let is_only_float = text.is_at_word("float");
    let all = if is_only_float { 0 } else { pair(text)? };
    let mut float = all;
    if is_only_float || text.eat(b',') {
        text.expect_word("float")?;
        text.expect(b':')?;
        float = pair(text)?;
    }
    text.expect(b')').map(|()| all | float << 4)
}

/// The attributes of one function or call, as they are read.
#[derive(Default)]
pub struct Gathered {
    first_group: Option<AttributesId>,
    others: Attributes,
}

impl Parser<'_, '_> {
    /// Reads one attribute or one reference to a group, if either stands here.
    #[inline]
    pub fn gather_attribute(&mut self, gathered: &mut Gathered) -> Result<bool> {
        match self.text.peek() {
            b'#' if self.text.ahead(1).is_ascii_digit() => {
                // LLVM takes a group that is never defined as empty.
                let id = self.index.groups.get(Name::Number(self.text.number_after(1)?)).unwrap_or(AttributesId::NONE);
                if *gathered.first_group.get_or_insert(id) != id {
                    merge(&mut gathered.others, &self.build.module.attributes[id]);
                }
                Ok(true)
            }
            b'"' | b'a'..=b'z' => function_attribute(&mut self.text, self.build.module, &mut gathered.others),
            _ => Ok(false),
        }
    }

    #[inline]
    pub fn attributes_id(&self, Gathered { first_group, others }: Gathered) -> AttributesId {
        let (sets, group) = (&self.build.module.attributes, first_group.unwrap_or_default());
        if others.is_empty() {
            return group;
        }
        let mut all = sets[group].clone();
        merge(&mut all, &others);
        sets.push(all)
    }

    /// The attributes of a parameter, an argument or a result, and the largest value that its `range` allows.
    #[inline]
    pub fn param_attributes(&mut self) -> Result<(ParamAttributes, Option<u64>)> {
        let (mut attributes, mut bound) = Default::default();
        self.text.eat_spelled("noundef ");
        while matches!(self.text.peek(), b'a'..=b'z' | b'"')
            && !self.text.ahead(1).is_ascii_digit()
            && self.param_attribute(&mut attributes, &mut bound)?
        {}
        Ok((attributes, bound))
    }

    fn param_attribute(&mut self, attributes: &mut ParamAttributes, bound: &mut Option<u64>) -> Result<bool> {
        let (start, word) = (self.text, self.text.peek_word());
        self.text.advance(word.len());
        match word {
            b"" => check_param_string(self.build.module, &string_attribute(&mut self.text)?.0, start.position())?,
            b"align" => attributes.align = attribute_align(alignment(&mut self.text)?),
            b"alignstack" => attributes.stack_align = attribute_align(alignment(&mut self.text)?),
            b"range" => {
                self.text.expect(b'(')?;
                let ty = self.ty()?;
                let low = self.integer_bits(ty)?;
                self.text.expect(b',')?;
                *bound = largest_in_range(low, self.integer_bits(ty)?);
                self.text.expect(b')')?;
            }
            _ if let Some(flags) = ParamFlags::from_keyword(word) => {
                attributes.flags |= flags;
                if flags.names_pointee() {
                    attributes.pointee = Some(self.pointee()?);
                }
            }
            _ => match common::param_keyword(word) {
                Rule::Unknown => {
                    self.text = start;
                    return Ok(false);
                }
                rule => {
                    apply(self.build.module, rule, "attribute", word, start.position())?;
                    self.text.skip_parentheses()?;
                }
            },
        }
        Ok(true)
    }

    fn pointee(&mut self) -> Result<Type> {
        self.text.expect(b'(')?;
        let ty = self.nested(Self::ty)?;
        self.build.check_storable(ty, self.text.position())?;
        self.text.expect(b')').map(|()| ty)
    }

    pub fn convention(&mut self) -> Result<Convention> {
        match self.text.peek_word() {
            b"cc" => {
                self.text.word();
                self.text.number().map(Convention)
            }
            [b'c', b'c', b'0'..=b'9', ..] => self.text.number_after(2).map(Convention),
            word if let Some(convention) = Convention::from_keyword(word) => {
                self.text.advance(word.len());
                Ok(convention)
            }
            word @ [.., b'c', b'c'] => self.text.unsupported(format_args!("the convention '{}'", word.escape_ascii())),
            _ => Ok(Convention::C),
        }
    }
}
