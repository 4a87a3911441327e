//! The second pass: variables, aliases and the prototypes of functions.

use std::ops::Range;
use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use planish_ir::{
    AttributesId, Comdat, Convention, Error, Initializer, Linkage, Module, Param, Position, Prototype, Result, Symbol,
    SymbolId, SymbolKind, ThreadLocal, Type, Variable, Visibility,
};
use rustc_hash::FxHashMap;

use super::attributes::{Gathered, alignment};
use super::cursor::{Name, unescape};
use super::index::Span;
use super::{Context, Parser, debug};
use crate::build::properties::Properties;
use crate::build::symbols::{object_name, plain_symbol, unnamed};
use crate::build::wrong_type;

/// What the top level says of function bodies.
#[derive(Default)]
pub struct Definitions<'a> {
    pub bodies: SecondaryMap<SymbolId, Body<'a>>,
    pub params: Vec<BodyParam<'a>>,
    /// The index of each block in its function's `Body::taken`.
    taken: FxHashMap<(SymbolId, Name<'a>), u32>,
    /// The symbols in initial data, each with the type that it is used as.
    pub mentions: Vec<(SymbolId, Type, Position)>,
}

#[derive(Clone, Default)]
pub struct Body<'a> {
    pub span: Option<Span>,
    pub params: Range<usize>,
    /// The blocks whose address is in some variable's initial data.
    pub taken: Vec<(Position, Name<'a>)>,
    /// The function's `!dbg`, and those of its instructions once they have been read.
    pub subprogram: Option<u32>,
    pub attached: OnceLock<Box<[debug::Attached]>>,
}

pub struct BodyParam<'a> {
    pub position: Position,
    pub name: Option<Name<'a>>,
    pub bound: Option<u64>,
}

impl<'a> Definitions<'a> {
    pub fn take_address(&mut self, function: SymbolId, at: Position, block: Name<'a>) -> u32 {
        *self.taken.entry((function, block)).or_insert_with(|| {
            self.bodies[function].taken.push((at, block));
            self.bodies[function].taken.len() as u32 - 1
        })
    }

    /// Checks what could not be known until all symbols were read.
    pub fn check(&self, module: &Module) -> Result<()> {
        for &(symbol, wanted, at) in &self.mentions {
            let own = Type::pointer(module.symbols[symbol].address_space);
            if own != wanted {
                return Err(wrong_type(module, own, wanted, at));
            }
        }
        let stray = self.bodies.values().filter(|body| body.span.is_none()).find_map(|body| body.taken.first());
        stray.map_or(Ok(()), |&(at, _)| Err(Error::new(at, "only a function with a body has blocks")))
    }
}

impl<'a> Parser<'a, '_> {
    pub fn symbols(&mut self) -> Result<PrimaryMap<SymbolId, Symbol>> {
        self.define_types()?;
        let mut symbols = PrimaryMap::with_capacity(self.index.symbols.len());
        for &span in &self.index.symbols {
            symbols.push(self.read_symbol(span, symbols.next_key())?);
        }
        // A call is checked against the table of intrinsics, so these are read only for their syntax.
        for &span in &self.index.intrinsic_declarations {
            self.read_symbol(span, symbols.next_key())?;
        }
        Ok(symbols)
    }

    pub fn expect_end(&self, span: Span) -> Result<()> {
        if self.text.position() == span.end { Ok(()) } else { self.text.expected("a definition or a declaration") }
    }

    fn read_symbol(&mut self, span: Span, id: SymbolId) -> Result<Symbol> {
        self.text = self.text.at(span.start);
        self.build.clear();
        self.build.position = span.start;
        let mut symbol = plain_symbol(id, span.start);
        symbol.kind = match self.text.peek() {
            b'@' => self.variable_or_alias(&mut symbol, span)?,
            _ => SymbolKind::Function(self.function(&mut symbol, span, id)?),
        };
        Ok(symbol)
    }

    /// Reads the words before a symbol's type. Says whether they spell out a linkage.
    fn binding(&mut self, symbol: &mut Symbol) -> Result<bool> {
        let linkage = self.text.eat_keyword();
        symbol.linkage = linkage.unwrap_or(Linkage::External);
        symbol.dso_local = self.text.eat_word("dso_local");
        self.text.eat_word("dso_preemptable");
        symbol.visibility = self.text.eat_keyword().unwrap_or(Visibility::Default);
        if self.text.is_at_word("dllimport") || self.text.is_at_word("dllexport") {
            return self.text.unsupported("DLL storage");
        }
        Ok(linkage.is_some())
    }

    fn unnamed_address(&mut self) -> bool {
        self.text.eat_word("local_unnamed_addr");
        self.text.eat_word("unnamed_addr")
    }

    /// Reads one of the properties that may follow a variable or a prototype, if one stands here.
    fn placement(&mut self, symbol: &mut Symbol, name: Name<'a>) -> Result<bool> {
        let start = self.text;
        match self.text.word() {
            b"align" => symbol.align = Some(alignment(&mut self.text)?),
            b"prefalign" => self.text.skip_parentheses()?,
            b"section" => symbol.section = Some(self.text.string()?),
            b"comdat" => {
                let mut name = name;
                if self.text.eat(b'(') {
                    name = self.text.name_after(b'$')?;
                    self.text.expect(b')')?;
                }
                let Some(deduplicate) = self.index.comdats.get(name) else {
                    return start.error(format!("the comdat ${name} is never defined"));
                };
                symbol.comdat = Some(Comdat { name: symbol_name(name), deduplicate });
            }
            b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
            word @ (b"partition" | b"code_model" | b"sanitize_memtag" | b"gc" | b"prefix" | b"prologue") => {
                return start.unsupported(format_args!("'{}' on a symbol", word.escape_ascii()));
            }
            _ => {
                self.text = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn variable_or_alias(&mut self, symbol: &mut Symbol, span: Span) -> Result<SymbolKind> {
        let name = self.text.name()?;
        symbol.name = symbol_name(name);
        self.text.expect(b'=')?;
        let is_external = self.binding(symbol)? && matches!(symbol.linkage, Linkage::External | Linkage::ExternWeak);
        if self.text.eat_word("thread_local") {
            symbol.thread_local = Some(ThreadLocal::GeneralDynamic);
            if self.text.eat(b'(') {
                symbol.thread_local = Some(self.text.keyword("a model of thread-local storage")?);
                self.text.expect(b')')?;
            }
        }
        symbol.unnamed_address = self.unnamed_address();
        symbol.address_space = self.address_space()?;
        let externally_initialized = self.text.eat_word("externally_initialized");
        let start = self.text;
        let mut kind = match self.text.word() {
            word @ (b"global" | b"constant") => {
                let ty = self.ty()?;
                self.build.check_storable(ty, start.position())?;
                let is_directive = symbol.name.starts_with(b"llvm.");
                let initializer = if is_external { Initializer::External } else { self.initializer(ty, is_directive)? };
                let (is_constant, attributes) = (word == b"constant", AttributesId::NONE);
                SymbolKind::Variable(Variable { ty, is_constant, externally_initialized, initializer, attributes })
            }
            word @ (b"alias" | b"ifunc") => {
                self.ty()?;
                self.text.expect(b',')?;
                let (target, offset, ty) = self.symbol_with_offset()?;
                symbol.address_space = ty.address_space();
                if word == b"alias" {
                    SymbolKind::Alias { target, offset }
                } else {
                    SymbolKind::IndirectFunction { resolver: target }
                }
            }
            _ => return start.expected("'global', 'constant', 'alias' or 'ifunc'"),
        };
        while self.text.eat(b',') {
            if self.text.peek() == b'!' {
                self.symbol_attachment(symbol)?;
            } else if !self.placement(symbol, name)? {
                return self.text.expected("'align', 'section', 'comdat' or metadata");
            }
        }
        if let SymbolKind::Variable(variable) = &mut kind {
            let mut attributes = Gathered::default();
            while self.gather_attribute(&mut attributes)? {}
            variable.attributes = self.attributes_id(attributes);
        }
        self.expect_end(span).map(|()| kind)
    }

    /// A constant that is a symbol's address plus an offset, with its type.
    fn symbol_with_offset(&mut self) -> Result<(SymbolId, i64, Type)> {
        let start = self.text;
        let is_untyped = matches!(start.peek_word(), b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr");
        let value = if is_untyped { self.expression(None) } else { self.typed_constant() }?;
        match self.build.as_symbol(value)? {
            Some((symbol, offset)) => Ok((symbol, offset, self.build.type_of(value))),
            None => start.expected("the address of a symbol"),
        }
    }

    fn function(&mut self, symbol: &mut Symbol, span: Span, id: SymbolId) -> Result<Prototype> {
        let is_defined = self.text.word() == b"define";
        while self.text.peek() == b'!' {
            self.symbol_attachment(symbol)?;
        }
        self.binding(symbol)?;
        let convention = self.convention()?;
        let result = Param { attributes: self.param_attributes()?.0, ty: self.ty()?, name: OnceLock::new() };
        symbol.position = self.text.position();
        let name = self.text.name_after(b'@')?;
        symbol.name = symbol_name(name);
        let (params, variadic) = self.params(is_defined, convention)?;
        self.scratch.types.extend(params.iter().map(|param| param.ty));
        let signature = self.build.function_type(result.ty, &self.scratch.types, variadic, symbol.position)?;
        self.scratch.types.clear();
        if !symbol.name.starts_with(b"llvm.") {
            self.build.check_prototype(&result, &params, symbol.position)?;
        }
        symbol.unnamed_address = self.unnamed_address();
        symbol.address_space = self.address_space()?;

        let (mut attributes, mut properties) = (Gathered::default(), Properties::default());
        let (mut personality, mut subprogram) = (None, None);
        loop {
            if is_defined && self.text.eat_word("!dbg") {
                subprogram = Some(debug::reference(&self.text));
                self.skip_node()?;
            } else if is_defined && self.text.peek() == b'!' {
                self.function_attachment(&mut properties, convention == Convention::KERNEL)?;
            } else if self.text.eat_word("personality") {
                personality = Some(self.symbol_with_offset()?.0);
            } else if !self.gather_attribute(&mut attributes)? && !self.placement(symbol, name)? {
                break;
            }
        }
        match &mut self.context {
            Context::TopLevel(definitions) if is_defined => {
                self.text.expect(b'{')?;
                let body = &mut definitions.bodies[id];
                body.subprogram = subprogram;
                body.span = Some(Span { start: self.text.position(), end: span.end });
                body.params = definitions.params.len() - params.len()..definitions.params.len();
            }
            _ => self.expect_end(span)?,
        }
        let attributes = self.attributes_id(attributes);
        let prototype = Prototype {
            signature,
            result,
            params,
            variadic,
            convention,
            attributes,
            is_defined,
            personality,
            group_size: properties.group_size,
            type_signature: OnceLock::new(),
            opencl: OnceLock::new(),
        };
        properties.give_to(symbol, &prototype);
        Ok(prototype)
    }

    fn params(&mut self, is_defined: bool, convention: Convention) -> Result<(Vec<Param>, bool)> {
        let (mut params, mut variadic) = (Vec::new(), false);
        self.text.expect(b'(')?;
        self.list(b')', |this| {
            variadic = this.eat_ellipsis()?;
            if variadic {
                return Ok(());
            }
            let (position, ty, (attributes, bound)) = (this.text.position(), this.ty()?, this.param_attributes()?);
            let name = if this.text.peek() == b'%' { Some(this.text.name()?) } else { None };
            if let (Context::TopLevel(definitions), true) = (&mut this.context, is_defined) {
                definitions.params.push(BodyParam { position, name, bound });
            }
            let name = match name {
                Some(Name::Text(text)) if convention == Convention::KERNEL => {
                    OnceLock::from(Box::from(String::from_utf8_lossy(&unescape(text))))
                }
                _ => OnceLock::new(),
            };
            params.push(Param { ty, attributes, name });
            Ok(())
        })?;
        Ok((params, variadic))
    }
}

fn symbol_name(name: Name) -> Box<[u8]> {
    match name {
        Name::Number(number) => unnamed(number),
        Name::Text(text) => object_name(&unescape(text)),
    }
}
