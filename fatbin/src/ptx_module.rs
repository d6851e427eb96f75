//! Makes a [`Module`] of PTX declarations.

use ptx_parser::{self as ptx, Linkage, Space};

use crate::limits::{MAX_NAME_LENGTH, MAX_PARAM_SIZE};
use crate::signature::Declaration;
use crate::types::Scalar;
use crate::{
    Error, Kernel, Module, Param, Resources, Result, Signature, Target, Variable, VariableSpace,
};

/// Placing an error means counting lines from the top, so only this many get a line.
const PLACED_ERRORS: usize = 20;

pub(crate) fn target(module: &ptx::Module<'_>) -> Option<Target> {
    module.target.iter().find_map(|word| word.parse().ok())
}

/// `stated` is the target that the entry's header gives.
pub(crate) fn parse(text: &[u8], stated: Option<Target>) -> Result<Module> {
    let tree = ptx::parse(text);
    let syntax_error = |error: &ptx::Error| Error::malformed(format!("PTX {error}"));
    let Some(target) = stated.or_else(|| target(&tree)) else {
        let missing = || Error::malformed("the PTX has no `.target sm_NN`");
        return Err(tree.errors.first().map_or_else(missing, syntax_error));
    };
    let mut module = Module::new(target);
    module.errors.extend(tree.errors.iter().map(syntax_error));
    module.variables.extend(tree.variables().filter_map(variable));
    for function in tree.kernels() {
        let error = match function.params.iter().map(|p| param(function, p)).collect() {
            Ok(params) => match kernel(function, params) {
                Ok(kernel) => {
                    module.kernels.push(kernel);
                    continue;
                }
                Err(error) => error,
            },
            Err((offset, cause)) if module.errors.len() < PLACED_ERRORS => {
                syntax_error(&ptx::Error::at(text, offset, cause))
            }
            Err((_, cause)) => Error::malformed(cause),
        };
        module.errors.push(error.about(format_args!("kernel {:.200}", function.name)));
    }
    Ok(module.for_gpu(target.gpu()))
}

fn kernel(function: &ptx::Function<'_>, mut params: Vec<Param>) -> Result<Kernel> {
    if function.name.len() > MAX_NAME_LENGTH {
        return Err(Error::limit("its name", "MAX_NAME_LENGTH", MAX_NAME_LENGTH));
    }
    crate::layout::place(&mut params, 0);
    let number = |operand: Option<&u64>| u32::try_from(*operand?).ok();
    let shape = |name| {
        let operands = function.directive(name)?;
        Some([0, 1, 2].map(|axis| number(operands.get(axis)).unwrap_or(1)))
    };
    let resources = Resources {
        max_block: shape("maxntid"),
        required_block: shape("reqntid"),
        cluster: shape("reqnctapercluster"),
        max_cluster_rank: function.directive("maxclusterrank").and_then(|all| number(all.first())),
        ..Resources::default()
    };
    Ok(Kernel { resources, ..Kernel::new(function.name, Signature::checked(params)?) })
}

/// Fails with a position in the text and a cause.
pub(crate) fn param(
    function: &ptx::Function<'_>,
    param: &ptx::Variable<'_>,
) -> Result<Param, (usize, String)> {
    let refuse = |cause: String| Err((param.offset, cause));
    let (element, size) = match (param.ty, param.element_size(), param.size()) {
        ("texref" | "surfref" | "samplerref", ..) => (4, 0),
        (_, Some(element), Some(size @ 1..)) => (element, size),
        (_, Some(_), _) => return refuse("the array has no usable length".into()),
        (ty, None, _) => return refuse(format!("the size of `.{ty}` is not known")),
    };
    // Whatever passes the limit is refused later, for the whole list.
    let clamp = |value: u64| value.min(u64::from(MAX_PARAM_SIZE) + 1) as u32;
    let is_scalar = param.dimensions.is_empty() && param.vector.is_none();
    let is_made_up =
        param.name.strip_prefix(function.name).is_some_and(|s| s.starts_with("_param_"));
    let declaration = Declaration {
        align: clamp(element.max(param.align.unwrap_or(1))),
        scalar: Scalar::from_ptx(param.ty).filter(|_| is_scalar),
        name: (!is_made_up).then(|| param.name.into()),
    };
    let is_pointer = param.pointee.is_some();
    Ok(Param { offset: 0, size: clamp(size), is_pointer, declaration: Some(declaration) })
}

fn variable(variable: &ptx::Variable<'_>) -> Option<Variable> {
    let space = match variable.space {
        _ if variable.linkage == Some(Linkage::Extern) => return None,
        _ if variable.attributes.iter().any(|a| a.name == "managed") => VariableSpace::Managed,
        Space::Global => VariableSpace::Global,
        Space::Const => VariableSpace::Constant,
        _ => return None,
    };
    // With `x[]`, the initialiser sets the outermost bound.
    let size = variable.size().or_else(|| {
        let ptx::Expr::List(values) = variable.initializer()?.ok()? else { return None };
        let outer = variable.element_size()?.checked_mul(values.len() as u64)?;
        let mut inner = variable.dimensions.iter().skip(1);
        inner.try_fold(outer, |size, bound| size.checked_mul((*bound)?))
    })?;
    Some(Variable { name: variable.name.into(), size, space })
}
