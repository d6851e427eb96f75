//! What an operator does with each argument, from the text of its schema.

use fatbin_recording::records::Role;

/// These overwrite their first argument without reading it, which their schemas do not say.
const OVERWRITERS: [&str; 13] = [
    "copy_",
    "fill_",
    "zero_",
    "normal_",
    "uniform_",
    "random_",
    "bernoulli_",
    "exponential_",
    "cauchy_",
    "geometric_",
    "log_normal_",
    "_foreach_copy_",
    "_foreach_zero_",
];

/// PyTorch asks this whenever a tensor's `data` is replaced, as `Module.to` does for each parameter.
const REPLACES_DATA: &str = "_has_compatible_shallow_copy_type";

pub struct Schema {
    /// Such as `aten::add`, without its overload.
    pub name: String,
    /// None where its values are not needed.
    pub arguments: Vec<Argument>,
    /// How many results it has.
    pub results: usize,
    /// Whether it is PyTorch's own, and so is never freed.
    pub is_built_in: bool,
    pub replaces_data: bool,
}

pub struct Argument {
    pub name: String,
    pub kind: Kind,
}

pub enum Kind {
    /// A tensor, or a list of them.
    Tensors(Role),
    Number {
        default: Option<f64>,
    },
    Other,
}

impl Schema {
    /// The text is like `aten::add.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)`.
    pub fn new(name: &str, text: Option<&str>) -> Self {
        let (arguments, results) = text.and_then(|text| parse(name, text)).unwrap_or_default();
        let own_name = name.strip_prefix("aten::");
        Self {
            name: name.into(),
            arguments,
            results,
            is_built_in: own_name.is_some(),
            replaces_data: own_name == Some(REPLACES_DATA),
        }
    }
}

fn parse(name: &str, text: &str) -> Option<(Vec<Argument>, usize)> {
    let (declared, results) = text.split_once('(')?.1.rsplit_once(") -> ")?;
    let own_name = name.strip_prefix("aten::");
    // An operator that may return a view launches only through others.
    if own_name.is_some() && results.starts_with("Tensor(a)") {
        return None;
    }
    let overwrites = own_name.is_some_and(|name| OVERWRITERS.contains(&name));
    let mut arguments = Vec::new();
    let mut is_by_name = false;
    for declaration in items(declared) {
        if declaration == "*" {
            is_by_name = true;
            continue;
        }
        let (declaration, default) = declaration.split_once('=').unwrap_or((declaration, ""));
        let (ty, name) = declaration.rsplit_once(' ')?;
        let is_overwritten =
            if arguments.is_empty() { overwrites || is_by_name } else { is_by_name };
        let kind = match ty.trim_end_matches('?') {
            "Scalar" | "float" | "int" | "SymInt" | "bool" => Kind::Number {
                default: match default {
                    "True" => Some(1.0),
                    "False" => Some(0.0),
                    number => number.parse().ok(),
                },
            },
            _ if !ty.starts_with("Tensor") => Kind::Other,
            _ if !ty.contains('!') => Kind::Tensors(Role::Input),
            // Only PyTorch's own operators promise that what they take by name is a result.
            _ if is_overwritten && own_name.is_some() => Kind::Tensors(Role::Output),
            _ => Kind::Tensors(Role::InPlace),
        };
        arguments.push(Argument { name: name.into(), kind });
    }
    let listed = results.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    Some((arguments, items(listed.unwrap_or(results)).count()))
}

/// The parts between commas, but for those inside brackets or quotes.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0, false);
    let is_separator = move |character| {
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0 && !is_quoted
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}
