"""The 50 bugs that `benchmarks.archive` plants, in the words of rustc and the standard library.

`$item`, `$other`, `$Type`, `$Trait`, `$module`, `$crate` and `$n` differ from one package to the next.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Error:
    """A compile error in the package's own code."""

    headline: str
    source: str
    label: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class CompilerPanic:
    place: str
    message: str
    query: str


@dataclass(frozen=True)
class BrokenDependency:
    """A package that no longer compiles, and so takes its dependents down."""

    name: str
    versions: dict[str, Error]


@dataclass(frozen=True)
class Panic:
    """A panic of the standard library in a test."""

    place: str
    message: str
    aborts: bool = False


Bug = Error | CompilerPanic | BrokenDependency | Panic

_MISMATCH = "error[E0308]: mismatched types"
_TRANSMUTE = "error[E0512]: cannot transmute between types of different sizes, or dependently-sized types"
_AMBIGUOUS = "error[E0034]: multiple applicable items in scope"
_UNSTABLE = "error[E0658]: use of unstable library feature"
_PRECONDITION = "unsafe precondition(s) violated:"

_ERRORS = (
    Error(
        "error[E0282]: type annotations needed for `Box<_>`", "let $item = $other.map(Into::into).collect::<Box<_>>();"
    ),
    Error(
        "error[E0283]: type annotations needed",
        "let $item = $other.as_ref();",
        notes=("multiple `impl`s satisfying `Cow<'_, str>: AsRef<_>` found in the `alloc` crate",),
    ),
    Error(
        "error[E0283]: type annotations needed",
        "assert_eq!($item, $other.parse().unwrap());",
        notes=("multiple `impl`s satisfying `PathBuf: PartialEq<_>` found in the `std` crate",),
    ),
    Error(_MISMATCH, "$item.is_multiple_of(&$other)", "expected `usize`, found `&usize`"),
    Error(_MISMATCH, "let $item: *const i8 = $other.as_ptr();", "expected `*const i8`, found `*const u8`"),
    Error(_MISMATCH, "set_hook(Box::new($item));", "expected `PanicHookInfo<'_>`, found `PanicInfo<'_>`"),
    Error(
        _TRANSMUTE,
        "unsafe { transmute($item) }",
        notes=("source type: `TypeId` (128 bits)", "target type: `u64` (64 bits)"),
    ),
    Error(
        _TRANSMUTE,
        "unsafe { transmute($item) }",
        notes=("source type: `SocketAddrV4` (48 bits)", "target type: `sockaddr_in` (128 bits)"),
    ),
    Error(_AMBIGUOUS, "$item.iter().intersperse($other)", "multiple `intersperse` found"),
    Error(_AMBIGUOUS, "$item.into_iter().array_chunks()", "multiple `array_chunks` found"),
    Error("error[E0635]: unknown feature `stdsimd`", "#![feature(stdsimd)]"),
    Error("error[E0635]: unknown feature `proc_macro_span_shrink`", "#![feature(proc_macro_span_shrink)]"),
    Error(f"{_UNSTABLE} `int_roundings`", "let $item = $other.div_floor($n);"),
    Error(f"{_UNSTABLE} `file_lock`", "$item.lock_shared()?;"),
    Error("error[E0557]: feature has been removed", "#![feature(box_syntax)]", "feature has been removed"),
    Error("error[E0277]: the trait bound `!: Default` is not satisfied", "$item()?;"),
    Error("error[E0277]: the trait bound `$Type: Unpin` is not satisfied", "$item.poll($other)"),
    Error("error[E0277]: `$Type` cannot be sent between threads safely", "spawn($item);"),
    Error(
        "error[E0597]: `$item` does not live long enough", "pin!(&$item)", "borrowed value does not live long enough"
    ),
    Error("error[E0716]: temporary value dropped while borrowed", 'let $item = format_args!("{}", $other());'),
    Error("error[E0499]: cannot borrow `$item` as mutable more than once at a time", "$other(&mut $item);"),
    Error("error[E0119]: conflicting implementations of trait `$Trait` for type `$Type`", "impl $Trait for $Type {}"),
    Error("error[E0793]: reference to packed field is unaligned", "let $item = &self.$other;"),
    Error("error[E0446]: private type `$Type` in public interface", "type Output = $Type;", "can't leak private type"),
    Error("error[E0659]: `$item` is ambiguous", "use $item::$Type;", "ambiguous name"),
    Error("error[E0391]: cycle detected when computing type of `$module::$Type`", "pub struct $Type {"),
    Error("error: missing fragment specifier", "($$$item) => {"),
    Error("error: lifetime may not live long enough", "|$item| $item.$other()"),
)

_COMPILER_PANICS = (
    CompilerPanic(
        "rustc_type_ir/src/binder.rs:784:9",
        "type parameter `T/#$n` (T/#$n/$n) out of range when instantiating, args=[$module::$Type]",
        "[items_of_instance] collecting items used by `$module::$item`",
    ),
    CompilerPanic(
        "rustc_middle/src/ty/normalize_erasing_regions.rs:171:90",
        "Failed to normalize Alias(Projection, DefId(0:$n ~ $crate[8454]::$module::$Trait::Output))",
        "[layout_of] computing layout of `$module::$Type`",
    ),
    CompilerPanic(
        "rustc_borrowck/src/universal_regions.rs:904:36",
        "cannot convert `'$item/#$n` to a region vid",
        "[mir_borrowck] borrow-checking `$module::$item`",
    ),
    CompilerPanic(
        "rustc_hir_typeck/src/coercion.rs:1612:22",
        "called `Option::unwrap()` on a `None` value",
        "[typeck] type-checking `$module::$item`",
    ),
    CompilerPanic(
        "rustc_resolve/src/imports.rs:511:48",
        "called `Option::unwrap()` on a `None` value",
        "[resolver_for_lowering_raw] getting the resolver for lowering",
    ),
    CompilerPanic(
        "rustc_mir_transform/src/gvn.rs:377:31",
        "index out of bounds: the len is $n but the index is $n",
        "[optimized_mir] optimizing MIR for `$module::$item`",
    ),
    CompilerPanic(
        "rustc_const_eval/src/interpret/operand.rs:129:13",
        "primitive read not possible for type: $module::$Type",
        "[eval_to_allocation_raw] const-evaluating + checking `$module::$item`",
    ),
)


def _in_versions(error: Error, *versions: str) -> dict[str, Error]:
    return dict.fromkeys(versions, error)


_BROKEN_DEPENDENCIES = (
    BrokenDependency(
        "almanac",
        _in_versions(
            Error("error[E0282]: type annotations needed for `Rc<_>`", "let days = range.collect::<Rc<_>>();"),
            *("0.3.20", "0.3.21", "0.3.30"),
        ),
    ),
    BrokenDependency(  # one bug, which a later version meets in other words
        "wirecodec",
        {
            "1.0.4": Error("error[E0432]: unresolved import `std::intrinsics::abort`", "use std::intrinsics::abort;"),
            "1.2.0": Error("error[E0425]: cannot find function `abort` in module `intrinsics`", "intrinsics::abort()"),
        },
    ),
    BrokenDependency(
        "spanner",
        _in_versions(
            Error("error[E0599]: no method named `source_file` found for struct `proc_macro::Span`", "s.source_file()"),
            *("1.0.88", "1.0.94"),
        ),
    ),
    BrokenDependency(
        "hashwell",
        _in_versions(
            Error("error[E0599]: no method named `drain_filter` found for struct `Vec<T>`", "all.drain_filter(stale)"),
            *("0.7.6", "0.8.0-rc.1"),
        ),
    ),
    BrokenDependency(
        "anyobject",
        _in_versions(
            Error("error[E0804]: cannot add auto trait `Send` to dyn bound via pointer cast", "p as _"), "0.12.1"
        ),
    ),
    BrokenDependency(
        "lexfloat",
        _in_versions(
            Error(_MISMATCH, "let bits = mem::size_of::<Limb>() * Limb::BITS;", "expected `usize`, found `u32`"),
            *("0.6.2", "0.7.4+patched"),
        ),
    ),
    BrokenDependency(
        "plain-abi",
        _in_versions(Error('error[E0570]: "stdcall" is not a supported ABI for the current target', "extern"), "2.1.0"),
    ),
    BrokenDependency(
        "asm_kit",
        _in_versions(Error("error: cannot find macro `llvm_asm` in this scope", 'llvm_asm!("nop");'), "0.1.9", "0.2.0"),
    ),
)

_PANICS = (
    Panic(
        "core/src/slice/sort/shared/smallsort.rs:860:5",
        "user-provided comparison function does not correctly implement a total order",
    ),
    Panic("core/src/fmt/rt.rs:158:13", "Formatting argument out of range"),
    Panic("core/src/cmp.rs:1097:9", "assertion failed: min <= max"),
    Panic("alloc/src/raw_vec/mod.rs:28:5", "capacity overflow"),
    Panic(
        "core/src/panicking.rs:220:5",
        f"{_PRECONDITION} slice::from_raw_parts requires the pointer to be aligned and non-null",
        aborts=True,
    ),
    Panic(
        "core/src/panicking.rs:220:5",
        f"{_PRECONDITION} slice::get_unchecked requires that the index is within the slice",
        aborts=True,
    ),
    Panic(
        "core/src/panicking.rs:220:5",
        f"{_PRECONDITION} NonNull::new_unchecked requires that the pointer is non-null",
        aborts=True,
    ),
)

BUGS: tuple[Bug, ...] = (*_BROKEN_DEPENDENCIES, *_COMPILER_PANICS, *_PANICS, *_ERRORS)
