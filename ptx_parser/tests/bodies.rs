//! The statements of function bodies.

use ptx_parser::{Expr, Item, Statement, parse};

/// The statements of a body, in a notation that shows their structure.
fn read(body: &str) -> Result<String, String> {
    let text = format!(".entry k() {{\n{body}\n}}");
    let module = parse(text.as_bytes());
    let statements = module.kernels().next().unwrap().statements();
    statements.map(|list| show(&list)).map_err(|error| error.to_string())
}

fn show(statements: &[Statement<'_>]) -> String {
    let one = |statement: &Statement<'_>| match statement {
        Statement::Label(name) => format!("{name}:"),
        Statement::Instruction(it) => {
            let guard = it.guard.map(|g| format!("{}={} ", g.predicate, !g.is_negated));
            let modifiers = it.modifiers().collect::<Vec<_>>().join(" ");
            format!(
                "{}{}<{modifiers}> {}",
                guard.unwrap_or_default(),
                it.opcode(),
                list(&it.operands)
            )
        }
        Statement::Variables(all) => {
            let each =
                all.iter().map(|v| format!("{} {} {:?} {:?}", v.ty, v.name, v.count, v.size()));
            each.collect::<Vec<_>>().join(", ")
        }
        Statement::Block(inner) => format!("{{{}}}", show(inner)),
        Statement::Location { file, line, column, .. } => format!("{file}:{line}:{column}"),
        Statement::Directive(name) => format!(".{name}"),
        other => panic!("{other:?}"),
    };
    statements.iter().map(one).collect::<Vec<_>>().join("; ")
}

fn list(operands: &[Expr<'_>]) -> String {
    let one = |operand: &Expr<'_>| match operand {
        Expr::Symbol(name) => name.to_string(),
        Expr::Integer(value) => value.to_string(),
        Expr::Float(value) => format!("{value:?}"),
        Expr::Unary(operator, value) => format!("({operator} {})", list(&[*value.clone()])),
        Expr::Binary(operator, a, b) => format!("({operator} {})", list(&[*a.clone(), *b.clone()])),
        Expr::Address(inner) => format!("[{}]", list(inner)),
        Expr::List(inner) => format!("{{{}}}", list(inner)),
        Expr::Group(inner) => format!("<{}>", list(inner)),
        Expr::Index(pair) => format!("(index {})", list(&pair[..])),
        other => panic!("{other:?}"),
    };
    operands.iter().map(one).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_kind_of_statement_is_read() {
    for (body, expected) in [
        ("top: @!%p1 bra top;", "top:; %p1=false bra<> top"),
        (
            "ld.global.L2::128B.v2.f32 {a, _}, [%rd1+-4];",
            "ld<global L2::128B v2 f32> {a _} [(+ %rd1 (- 4))]",
        ),
        ("ld .param .u32 %r1, [ p + 0x10 ];", "ld<param u32> %r1 [(+ p 16)]"),
        ("teleport.3d.b4096 %r1|p, %tid.x, 0f3F800000;", "teleport<3d b4096> (| %r1 p) %tid.x 1.0"),
        (
            "mov.u32 a, 1+2*3-4<<1; mov.u64 b, t[2];",
            "mov<u32> a (<< (- (+ 1 (* 2 3)) 4) 1); mov<u64> b (index t 2)",
        ),
        ("call.uni (r), f, (a, b); call g, ();", "call<uni> <r> f <a b>; call<> g <>"),
        ("tex.2d.v4.f32.f32 {a}, [t, {x, y}];", "tex<2d v4 f32 f32> {a} [t {x y}]"),
        (
            ".reg .b32 %r<9>, t; .local .align 4 .b8 d[12];",
            "b32 %r Some(9) Some(4), b32 t None Some(4); b8 d None Some(12)",
        ),
        ("{ .reg.pred p; { ret; } } // }\n/* ; */ exit;", "{pred p None None; {ret<> }}; exit<> "),
        (".loc 1 20 3, function_name $s+4, inlined_at 1 9 2\nret;", "1:20:3; ret<> "),
        ("p: .callprototype (.param .b32 _) _ (); .pragma \"a;\";", "p:; .callprototype; .pragma"),
    ] {
        assert_eq!(read(body).as_deref(), Ok(expected));
    }
}

#[test]
fn an_error_has_its_place_in_the_module() {
    let error = read("ret;\nadd.s32 a, , b;").unwrap_err();
    assert!(error.starts_with("line 3, column 12: unexpected `,`"), "{error}");
}

#[test]
fn depth_is_bounded_and_length_is_not() {
    let many = |piece: &str| piece.repeat(100_000);
    for body in [
        many("{") + &many("}"),
        format!("mov a, {}1;", many("-")),
        format!("mov a, {}1;", many("(.s64)")),
        format!("mov a, 1{};", many("+1")),
        format!("mov a, {}1{};", many("["), many("]")),
    ] {
        assert!(read(&body).unwrap_err().contains("MAX_NESTING"));
    }
    assert!(read(&format!("mov a, {{0{}}};{}", many(", -1"), many("{ ld a, [b+1]; }"))).is_ok());
}

#[test]
fn the_bodies_of_every_producer_are_read() {
    for name in ["layouts", "debug", "clang", "triton", "numba", "nvrtc"] {
        let text = fatbin_fixtures::read(&format!("{name}.ptx"));
        let mut count = 0;
        for item in parse(&text).items {
            if let Item::Function(function) = item {
                count += function.statements().unwrap_or_else(|e| panic!("{name}: {e}")).len();
            }
        }
        assert!(count > 3, "{name}");
    }
}
