//! The tokens of a body. Unlike those of a declaration, a word here runs on over its dots.

use logos::{FilterResult, Lexer, Logos};

use crate::error::Fault;
use crate::lexer::{Invalid, read_float_bits, read_integer};
use crate::parser::MAX_EXPRESSION_DEPTH;
use crate::{Block, Linkage, Space, skip};

#[derive(Logos, Debug, Clone, Copy, PartialEq)]
#[logos(utf8 = false, error = Invalid)]
#[logos(skip r"[ \t\r\n\x0b\x0c]+")]
#[logos(subpattern suffix = r"[a-zA-Z0-9_$]+(::[a-zA-Z0-9_$]+)*")]
#[repr(u64)]
pub(crate) enum Token<'a> {
    /// An opcode with its modifiers, or a name such as `%tid.x`.
    #[regex(r"([a-zA-Z_$]|%[a-zA-Z0-9_$])[a-zA-Z0-9_$]*(\.(?&suffix))*", text)]
    Word(&'a str),
    #[regex(r"\.[a-zA-Z_](?&suffix)?", |lexer| &text(lexer)[1..])]
    Directive(&'a str),
    /// With its spelling, since it can also be a modifier.
    Space((Space, &'a str)),
    Linkage(Linkage),
    Align,
    Loc,
    File,

    #[regex(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)U?", |lexer| read_integer(text(lexer)))]
    Integer(u64),
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+", |lexer| text(lexer).parse().ok())]
    #[regex(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", |lexer| read_float_bits(text(lexer)))]
    Float(f64),
    #[token("\"", |lexer| skip::string_end(lexer.remainder(), 0).map(|end| lexer.bump(end)))]
    String,

    #[regex(r"[{}()\[\],;:?@=!~<>+-]", |lexer| char::from(lexer.slice()[0]))]
    Mark(char),
    /// An operator that is nothing else.
    #[regex(r"[*/%&|^]|&&|\|\||<<|>>|[<>=!]=", text)]
    Infix(&'a str),

    #[regex(r"//|#|/\*", comment)]
    Comment,
}

/// The tokens of a body, its braces included. They end in an error where the tree would grow too
/// deep.
pub(super) fn tokens<'a>(
    body: &Block<'a>,
) -> impl Iterator<Item = Result<(usize, Token<'a>, usize), Fault>> {
    let mut lexer = Token::lexer(body.source);
    lexer.bump(body.start);
    let (mut brackets, mut operators, mut starts_item) = (0usize, 0usize, false);
    lexer.spanned().map(move |(token, span)| {
        let token = token.map_err(|invalid| Fault::new(span.start, invalid.0))?;
        match token {
            Token::Mark('{' | '(' | '[') => brackets += 1,
            // An index or a cast nests what it applies to.
            Token::Mark(')' | ']') => {
                (brackets, operators) = (brackets.saturating_sub(1), operators + 1);
            }
            Token::Mark('}') => brackets = brackets.saturating_sub(1),
            Token::Mark(';') => operators = 0,
            // A long list of negative numbers is not deep.
            Token::Mark('-') if starts_item => {}
            Token::Mark('?' | '!' | '~' | '<' | '>' | '+' | '-') | Token::Infix(_) => {
                operators += 1;
            }
            _ => {}
        }
        starts_item = matches!(token, Token::Mark(','));
        if brackets + operators > MAX_EXPRESSION_DEPTH {
            let message = format!("the statement is nested more than {MAX_EXPRESSION_DEPTH} deep");
            return Err(Fault::new(span.start, message));
        }
        Ok((span.start, keyword(token), span.end))
    })
}

fn keyword(token: Token<'_>) -> Token<'_> {
    let Token::Directive(name) = token else { return token };
    match name {
        "loc" => Token::Loc,
        "file" => Token::File,
        "align" => Token::Align,
        "extern" => Token::Linkage(Linkage::Extern),
        "reg" => Token::Space((Space::Reg, name)),
        "local" => Token::Space((Space::Local, name)),
        "const" => Token::Space((Space::Const, name)),
        "global" => Token::Space((Space::Global, name)),
        "param" | "param::entry" | "param::func" => Token::Space((Space::Param, name)),
        "shared" | "shared::cta" | "shared::cluster" => Token::Space((Space::Shared, name)),
        _ => token,
    }
}

fn text<'a>(lexer: &Lexer<'a, Token<'a>>) -> &'a str {
    str::from_utf8(lexer.slice()).expect("the pattern matches only ASCII")
}

fn comment<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> FilterResult<(), Invalid> {
    let length = match lexer.slice() {
        b"/*" => skip::comment_end(lexer.remainder(), 0),
        _ => Some(skip::line_end(lexer.remainder(), 0)),
    };
    let Some(length) = length else {
        return FilterResult::Error(Invalid("this comment is never closed"));
    };
    lexer.bump(length);
    FilterResult::Skip
}
