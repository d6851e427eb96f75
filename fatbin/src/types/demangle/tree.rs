//! A mangled name, parsed. Back-references make it a graph, so nodes name each other by number.

pub(super) type Id = usize;

pub(super) enum Node<'a> {
    /// An identifier, or fixed text.
    Text(&'a str),
    /// Parts that are printed one after another.
    Join(Vec<Id>),
    /// Parts with commas between them.
    List(Vec<Id>),
    /// `a::b`.
    Nested(Id, Id),
    /// A name and its arguments.
    Template(Id, Vec<Id>),
    /// A name whose mangling has no return type, even in a template.
    Special(Vec<Id>),
    /// `{kind(params)#number}`, for what has no name.
    Unnamed {
        kind: &'static str,
        params: Option<Id>,
        number: usize,
    },
    /// A function's name with its type.
    Declared(Id, Function),

    /// A type and a qualifier, such as ` const`.
    Qualified(Id, &'static str),
    /// A type and `*`, `&` or `&&`.
    Pointer(Id, &'static str),
    /// A pointer to a member of this type in this class.
    Member(Id, Id),
    /// The element type and the length.
    Array(Id, Id),
    Function(Function),
    /// The number of a template parameter.
    Param(usize),
    /// The arguments that one template parameter stands for.
    Pack(Vec<Id>),
    /// A pattern, repeated for each argument of the pack in it.
    Expansion(Id),
    /// `sizeof...`.
    PackSize(Id),
    /// An expression, in parentheses unless it is only a name.
    Operand(Id),
}

/// The last part of a qualified name.
pub(super) fn last_part<'n, 'a>(nodes: &'n [Node<'a>], mut name: Id) -> &'n Node<'a> {
    while let Node::Nested(_, inner) = nodes[name] {
        name = inner;
    }
    &nodes[name]
}

pub(super) struct Function {
    pub(super) result: Option<Id>,
    pub(super) params: Vec<Id>,
    /// What follows the parameters, such as ` const &`.
    pub(super) qualifiers: Vec<&'static str>,
}
