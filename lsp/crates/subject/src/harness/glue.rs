//! Generates the module that connects a subject's operations to the runtime.
//!
//! Each operation is a closure on one line, so that a compile error identifies its operation. The
//! closure decodes the arguments, evaluates the operation's template and encodes the result. The
//! code must compile in every edition, and in `no_std` crates. It stands in an
//! `#[automatically_derived]` block, which exempts it from coverage instrumentation.

use commute::Role;

use crate::rust::owned::Conversion;
use crate::rust::prelude::ORIGIN;
use crate::rust::tuple;
use crate::table::{
    Access, DataKind, Effect, Operation, ResolvedType, SLEEP_MILLISECONDS, SequenceKind, Subject,
    Variant,
};

/// The operation with index `n` is on line `FIRST_LINE + n`.
pub(super) const FIRST_LINE: usize = 5;

/// `is_shadowed` tells whether the subject's module gives a standard name another meaning.
pub(super) fn generate_module(subject: &Subject, is_shadowed: impl Fn(&str) -> bool) -> String {
    if subject.problem().is_some() {
        return "pub fn serve() {}".into();
    }
    let imports = ["vec::Vec", "string::String", "string::ToString", "boxed::Box"]
        .into_iter()
        .filter(|path| !is_shadowed(path.rsplit(':').next().unwrap_or(path)))
        .chain(["format", "vec", "iter::IntoIterator", "iter::Iterator"]);
    let mut text = format!(
        "use super::*;\n\
         extern crate std; extern crate speclens_runtime as __rt; use self::std::{{{}}};\n\
         type __Subject = {};\n\
         pub fn serve() {{ __Glue::serve() }} struct __Glue; \
         #[automatically_derived] impl __Glue {{ fn serve() {{ static OPERATIONS: &[__rt::Operation] = &[\n",
        imports.collect::<Vec<_>>().join(", "),
        subject.instance
    );
    for (index, operation) in subject.operations.iter().enumerate() {
        text += &match operation.role {
            Role::Unused => "__rt::unused".into(),
            _ => Generator { subject, operation, index }
                .generate_closure()
                .replace(['\n', '\r'], " "),
        };
        text += ",\n";
    }
    let has_clock = subject.environment.has_virtual_clock;
    let clock = if has_clock { "__rt::enable_virtual_clock(); " } else { "" };
    format!("{text}]; {clock}__rt::serve(OPERATIONS) }} }}\n")
}

/// Generates the closure of one operation.
struct Generator<'a> {
    subject: &'a Subject,
    operation: &'a Operation,
    index: usize,
}

impl Generator<'_> {
    fn generate_closure(&self) -> String {
        let (operation, executor) = (self.operation, self.subject.environment.executor);
        let mut prelude: String =
            operation.traits.iter().map(|path| format!("use {path} as _; ")).collect();
        if operation.is_async {
            prelude += &executor.format_block_on();
        }
        if let Some(runtime) = executor.format_runtime() {
            prelude += &format!(
                "let runtime = __rt::get_executor(__object, || {runtime}); \
                 let __context = runtime.enter(); "
            );
        }
        if operation.needs_origin() {
            prelude += &format!("let {ORIGIN} = __rt::get_origin(); ");
        }
        let body = self.generate_body(Vec::new(), String::new());
        format!("|__object, __io| {{ {prelude}let __start = __io.get_position(); {body} }}")
    }

    /// Returns the code that decodes the parameters after those of `arguments`, and then calls.
    /// `epilogue` follows the call.
    fn generate_body(&self, mut arguments: Vec<String>, mut epilogue: String) -> String {
        let Some(parameter) = self.operation.parameters.get(arguments.len()) else {
            return self.generate_call(&arguments) + &epilogue;
        };
        let name = format!("__a{}", arguments.len());
        arguments.push(name.clone());
        let binding = match &parameter.ty {
            // What the call writes through the reference is part of its outcome.
            ResolvedType::Reference { is_mutable: true, to } if **to != ResolvedType::Str => {
                let slicing = if to.is_slice() { "[..]" } else { "" };
                arguments.pop();
                arguments.push(format!("&mut {name}{slicing}"));
                let (value, ty) = match &**to {
                    ResolvedType::Object(_) => (name.clone(), (**to).clone()),
                    ResolvedType::Data(data) if !data.is_transparent() => match data.ty.is_debug {
                        true => Conversion::FOR_DRIVER.convert(&ResolvedType::Opaque, &name, false),
                        false => ("()".into(), ResolvedType::UNIT),
                    },
                    _ => Conversion::FOR_DRIVER.convert(to, &format!("(&{name})"), true),
                };
                let encoder = self.generate_encoder(&ty, &value, 0);
                epilogue += &format!("let mark = __io.mark(); {encoder} __io.fold(mark); ");
                format!("let mut {name} = {};", generate_decoder(to))
            }
            // Many calls lack their handle, and returning is far cheaper than unwinding.
            ResolvedType::Handle(_) => {
                let handle = generate_handle_lookup(&parameter.ty).unwrap_or_default();
                format!("let Some({name}) = {handle} else {{ return }};")
            }
            ResolvedType::Data(data) if data.kind == DataKind::Polymorphic => {
                let rest = self.generate_body(arguments, epilogue);
                let arms = data.variants.iter().map(|variant| {
                    let (bindings, value) = generate_variant_decoder(variant, &name);
                    format!("{{ {bindings}let mut {name} = {value}; {rest} }}")
                });
                return generate_match(arms.collect());
            }
            ty => format!("let mut {name} = {};", generate_decoder(ty)),
        };
        format!("{binding} {}", self.generate_body(arguments, epilogue))
    }

    fn generate_call(&self, arguments: &[String]) -> String {
        let operation = self.operation;
        let receiver = match operation.access {
            Access::Create => "",
            Access::Shared => "(*__rt::borrow::<__Subject>(__object))",
            Access::Mutable => "(*__rt::borrow_mut::<__Subject>(__object))",
            Access::Replace | Access::Consume => "__rt::take::<__Subject>(__object)",
        };
        let call = operation.call(receiver, arguments);
        let generate_key = |source: usize| match self.subject.operations[source].role {
            Role::Constructor => format!("let __key = {source};"),
            _ => format!("let __key = __io.get_call_key({source}, __start);"),
        };
        match (operation.effect, operation.access) {
            (Effect::Retain { borrows_object }, access) => {
                let (value, ty) = Conversion::FOR_DRIVER.convert(&operation.result, "live", true);
                let encoder = self.generate_encoder(&ty, "result", 0);
                let retention = format!(
                    "{} __rt::retain(__object, __key, {borrows_object}, result, \
                     |live, __io| {{ let result = {value}; {encoder} }});",
                    generate_key(self.index)
                );
                match access {
                    Access::Create => format!(
                        "let (object, result) = {call}; \
                         __rt::put::<__Subject>(__object, object); {retention}"
                    ),
                    _ => format!(
                        "let result = {call}; {retention} __rt::write_last_retained(__object, __io);"
                    ),
                }
            }
            (Effect::ReadRetained { source }, _) => {
                format!("{} __rt::write_retained(__object, __key, __io);", generate_key(source))
            }
            (Effect::Release { source }, _) => {
                format!("{} __rt::release(__object, __key);", generate_key(source))
            }
            (Effect::Sleep, _) => format!(
                "std::thread::sleep(std::time::Duration::from_millis(\
                 {SLEEP_MILLISECONDS:?}[std::cmp::min({} as usize, {})]));",
                arguments[0],
                SLEEP_MILLISECONDS.len() - 1
            ),
            (Effect::CompareObjects, _) => {
                format!("let class = __io.classify({call}); __io.put_int(class as i128);")
            }
            (Effect::Evaluate, Access::Create | Access::Replace) => {
                format!("let object: __Subject = {call}; __rt::put(__object, object);")
            }
            _ if operation.result == ResolvedType::UNIT => format!("{call};"),
            _ => {
                let (value, ty) = Conversion::FOR_DRIVER.convert(&operation.result, &call, false);
                format!("let result = {value}; {}", self.generate_encoder(&ty, "result", 0))
            }
        }
    }

    /// Returns a statement that writes `value`, which has the owned type `ty`, to `__io`.
    /// `list_depth` is the number of lists around it.
    fn generate_encoder(&self, ty: &ResolvedType, value: &str, list_depth: usize) -> String {
        let encode = |ty: &ResolvedType, value: &str| self.generate_encoder(ty, value, list_depth);
        let encode_fields = |types: Vec<&ResolvedType>| -> (Vec<String>, String) {
            let names = (0..).map(|index| format!("x{index}"));
            names.zip(types).map(|(name, ty)| (name.clone(), encode(ty, &name))).unzip()
        };
        let encode_variants = |arms: Vec<(String, String)>| {
            let arms = arms.iter().enumerate().map(|(index, (pattern, body))| {
                format!("{pattern} => {{ __io.put_word({index}); {body} }}")
            });
            format!("match {value} {{ {} }}", arms.collect::<String>())
        };
        let create_arm = |name: &str, ty: &ResolvedType| (format!("{name}(x)"), encode(ty, "x"));
        match ty {
            // The type annotation catches a result whose type was resolved wrongly.
            ResolvedType::Bool | ResolvedType::Char | ResolvedType::Int(_) => {
                format!("{{ let x: {} = {value}; __io.put_int(x as i128); }}", ty.owned_type())
            }
            ResolvedType::Float { .. } => match self.subject.environment.float_tolerance {
                Some(tolerance) => format!(
                    "{{ let x = __io.snap_float({value} as f64, {tolerance:?}); __io.put_float(x); }}"
                ),
                None => format!("__io.put_float({value} as f64);"),
            },
            ResolvedType::String => format!("__io.put_text(&{value});"),
            ResolvedType::Option(some) => {
                encode_variants(vec![("None".into(), String::new()), create_arm("Some", some)])
            }
            ResolvedType::Result(parts) => {
                encode_variants(vec![create_arm("Ok", &parts[0]), create_arm("Err", &parts[1])])
            }
            ResolvedType::Tuple(types) => {
                let (names, body) = encode_fields(types.iter().collect());
                format!("{{ let {} = {value}; {body} }}", tuple(names))
            }
            ResolvedType::Range { end, is_inclusive } => {
                let ends = if *is_inclusive { "x.into_inner()" } else { "(x.start, x.end)" };
                let pair = ResolvedType::Tuple(vec![(**end).clone(); 2]);
                format!("{{ let x = {value}; {} }}", encode(&pair, ends))
            }
            ResolvedType::Sequence { item, kind } => {
                let is_unordered = match kind {
                    SequenceKind::UnorderedVec => "true".into(),
                    _ => format!("__io.is_unordered_at({list_depth})"),
                };
                format!(
                    "__io.put_list(std::vec::Vec::from({value}), {is_unordered}, |__io, x| {{ {} }});",
                    self.generate_encoder(item, "x", list_depth + 1)
                )
            }
            ResolvedType::Data(data) => {
                let arms = data.variants.iter().map(|variant| {
                    let (names, body) =
                        encode_fields(variant.fields.iter().map(|it| &it.1).collect());
                    (variant.with(names), body)
                });
                encode_variants(arms.collect())
            }
            ResolvedType::Handle(handle) => {
                let identity = match &handle.identity {
                    Some(view) => Conversion::FOR_DRIVER.format_view(view, "&x", true),
                    None => "format!(\"{:?}\", x)".into(),
                };
                format!(
                    "{{ let x = {value}; \
                     __io.put_handle(__rt::hash(&{identity}), std::boxed::Box::new(x)); }}"
                )
            }
            ResolvedType::Object(_) => format!("__io.put_object(std::boxed::Box::new({value}));"),
            _ => format!("__io.put_digest(__rt::hash(&{value}));"),
        }
    }
}

/// Returns a `match` on the next variant index, with one arm per expression.
fn generate_match(mut arms: Vec<String>) -> String {
    let last = arms.pop().unwrap_or_default();
    let arms: String = (0..).zip(arms).map(|(index, arm)| format!("{index} => {arm}, ")).collect();
    format!("match __io.variant() {{ {arms}_ => {last} }}")
}

/// Returns statements that decode the fields of `variant`, and its value in terms of those.
fn generate_variant_decoder(variant: &Variant, prefix: &str) -> (String, String) {
    let fields = variant.fields.iter().enumerate().map(|(index, (_, ty))| {
        let name = format!("{prefix}_{index}");
        (format!("let mut {name} = {}; ", generate_decoder(ty)), name)
    });
    let (bindings, names) = fields.unzip();
    (bindings, variant.with(names))
}

/// Returns an `Option` expression, if `ty` is a handle or a reference to one without `Clone`.
fn generate_handle_lookup(ty: &ResolvedType) -> Option<String> {
    let (function, handle) = match ty {
        ResolvedType::Handle(handle) if handle.is_clone => ("clone_handle", handle),
        ResolvedType::Handle(handle) => ("take_handle", handle),
        ResolvedType::Reference { is_mutable: false, to } => match &**to {
            ResolvedType::Handle(handle) if !handle.is_clone => ("borrow_handle", handle),
            _ => return None,
        },
        _ => return None,
    };
    Some(format!("__io.{function}::<{}>()", handle.text))
}

/// Returns an expression that reads a value of type `ty` from `__io`.
fn generate_decoder(ty: &ResolvedType) -> String {
    match ty {
        _ if let Some(handle) = generate_handle_lookup(ty) => {
            format!("{handle}.unwrap_or_else(|| __rt::unwind())")
        }
        ResolvedType::Bool => "(__io.int() != 0)".into(),
        ResolvedType::Char => "__io.character()".into(),
        ResolvedType::Int(_) => format!("(__io.int() as {})", ty.owned_type()),
        ResolvedType::Float { bits } => format!("(__io.float() as f{bits})"),
        ResolvedType::String | ResolvedType::Str => "__io.text()".into(),
        ResolvedType::Reference { is_mutable, to } => {
            let place = if to.is_unsized() { "__io.lend(x)[..]" } else { "*__io.lend(x)" };
            let mutability = if *is_mutable { "mut " } else { "" };
            format!("{{ let x = {}; &{mutability}{place} }}", generate_decoder(to))
        }
        ResolvedType::Pointer { constructor, to } => {
            let function = match **to {
                ResolvedType::Str => "<str>::from",
                _ if to.is_slice() => "<[_]>::from",
                _ => "new",
            };
            let pointer = constructor.as_deref().unwrap_or_default();
            format!("{pointer}::{function}({})", generate_decoder(to))
        }
        ResolvedType::Option(some) => {
            generate_match(vec!["None".into(), format!("Some({})", generate_decoder(some))])
        }
        ResolvedType::Result(parts) => {
            let [ok, error] = parts.each_ref().map(generate_decoder);
            generate_match(vec![format!("Ok({ok})"), format!("Err({error})")])
        }
        ResolvedType::Tuple(fields) => {
            format!("{{ __io.word(); {} }}", tuple(fields.iter().map(generate_decoder).collect()))
        }
        ResolvedType::Range { end, is_inclusive } => {
            let (end, operator) = (generate_decoder(end), if *is_inclusive { "..=" } else { ".." });
            format!("{{ __io.word(); ({end}){operator}({end}) }}")
        }
        ResolvedType::Sequence { item, kind } => {
            let item = generate_decoder(item);
            let list = format!("__io.list(|__io| {item})");
            match kind {
                SequenceKind::Array(length) => {
                    format!("{{ __io.word(); [(); {length}].map(|()| {item}) }}")
                }
                SequenceKind::Iterator => format!("{list}.into_iter()"),
                SequenceKind::Collection { type_text, .. } => {
                    format!("{list}.into_iter().collect::<{type_text}>()")
                }
                _ => list,
            }
        }
        ResolvedType::Data(data) => {
            let arms = data.variants.iter().map(|variant| {
                let (bindings, value) = generate_variant_decoder(variant, "__field");
                format!("{{ {bindings}{value} }}")
            });
            format!("{{ let x: {} = {}; x }}", data.ty.text, generate_match(arms.collect()))
        }
        ResolvedType::Object(_) => "__rt::take::<__Subject>(&mut __io.object())".into(),
        ResolvedType::Handle(_)
        | ResolvedType::Opaque
        | ResolvedType::View(_)
        | ResolvedType::Formatted => unreachable!("only a result has the type {ty:?}"),
    }
}
