//! Guesses what PyTorch's tensors hold. Its elementwise kernels take them as `char*`, and name
//! their type in the functor.

use super::list::split;
use super::mangled::{Reader, unqualified};
use super::{Description, Field, Scalar, Shape, Source, Type};

/// Words in the names of kernels whose tensors are not all of the type that the name holds.
#[rustfmt::skip]
const MIXED: [&str; 16] = [
    // They cast.
    "WithCast", "gpu_kernel_impl<", "copy_kernel", "Convert", "quant", "polar_", "complex_kernel",
    "calc_invstd", "distribution_",
    // They write truth values, or read indices.
    "Compare", "compare_", "inf_kernel", "signbit", "logical_", "index", "scatter",
];

pub(super) fn apply(description: &mut Description) {
    let Some(element) = description.function().and_then(element) else { return };
    let pointer = Type::pointer_to(Some(element.clone()));
    for param in description.params.iter_mut().filter(|p| p.source == Some(Source::Mangling)) {
        if let Some(ty) = retarget(param, &pointer) {
            param.set_type(ty, Source::Guess);
        }
    }
    description.guessed_element = Some(element);
}

/// The parameter's type with `pointer` for each `char*`, if it has any.
fn retarget(param: &Field, pointer: &Type) -> Option<Type> {
    let is_bytes = |ty: &Type| match ty.shape() {
        Shape::Pointer(Some(element)) => *element.shape() == Shape::Scalar(Scalar::Char),
        _ => false,
    };
    let ty = param.ty.as_ref()?;
    match ty.shape() {
        Shape::Array(item, count) if is_bytes(item) => {
            Some(ty.reshaped(param.size, Shape::Array(pointer.clone(), *count)))
        }
        _ => is_bytes(ty).then(|| pointer.clone()),
    }
}

fn element(function: &str) -> Option<Type> {
    let (kernel, arguments) = function.strip_prefix("at::native::")?.split_once('<')?;
    if !kernel.ends_with("elementwise_kernel") || MIXED.iter().any(|word| function.contains(word)) {
        return None;
    }
    let name = match lambda_params(arguments) {
        Some(params) => *params.first().filter(|first| params.iter().all(|p| p == *first))?,
        None if arguments.contains(" bool,") || arguments.contains(" bool>") => return None,
        None => first_type_argument(arguments)?,
    };
    let ty = Reader { is_for_windows: false, declared: &|_| None }.read(name, 0);
    let is_float = |shape: &Shape| matches!(shape, Shape::Scalar(scalar) if scalar.is_float());
    match ty.shape() {
        Shape::Record(parts) => is_float(parts.first()?.shape()),
        shape => is_float(shape),
    }
    .then_some(ty)
}

/// The parameters of the lambda that does the work. Those around it take nothing, or an index.
fn lambda_params(text: &str) -> Option<Vec<&str>> {
    let lists = text.split("{lambda(").skip(1).filter_map(|rest| Some(rest.split_once(")#")?.0));
    let list = lists.filter(|list| !["", "int"].contains(list)).last()?;
    let params = split(list, 0..list.len()).into_iter();
    Some(params.map(|range| unqualified(list[range].trim_end_matches('&'))).collect())
}

/// The first argument of the functor, as in `BinaryFunctor<c10::Half, ..., MulFunctor<float> >`.
fn first_type_argument(text: &str) -> Option<&str> {
    let functor = text.split_once("gpu_kernel_impl_nocast<").map_or(text, |halves| halves.1);
    let rest = functor.split_once('<')?.1;
    let end = rest.find([',', '>'])?;
    // A complex type has a bracket of its own.
    Some(&rest[..end + usize::from(rest[..end].contains('<'))])
}
