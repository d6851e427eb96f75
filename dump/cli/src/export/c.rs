//! A reproducer in C: `reproducer.c` with a function added for each launch.

use std::collections::HashSet;
use std::fmt::{Display, Write};

use anyhow::Result;
use fatbin::types::Scalar;
use fatbin::{Image, ImageKind};
use fatbin_console::text;
use fatbin_recording::Pointer;
use fatbin_recording::records::{Allocation, Region, TensorForm};

use super::Folder;
use crate::compare::{self, Kind, Leaf};
use crate::findings::short_name;
use crate::replay::{KEPT_ALIGNMENT, tensor_map};
use crate::rows::argument_texts;
use crate::scene::{Scene, skip};

const SUPPORT: &str = include_str!("reproducer.c");
const MAKEFILE: &str = "\
CFLAGS ?= -O1 -Wall

reproducer: reproducer.c
\t$(CC) $(CFLAGS) -o $@ reproducer.c -ldl -lm

# make run [DRIVER=path/to/libcuda.so.1]
run: reproducer
\t./reproducer $(DRIVER)

.PHONY: run
";
const BYTES_IN_LINE: usize = 16;
/// Each pointer in a buffer takes a line, and a compiler gives up long before this.
const MAX_POINTERS: usize = 1 << 20;

pub struct Exporter {
    folder: Folder,
    functions: String,
    launches: Vec<u64>,
    modules: HashSet<String>,
}

impl Exporter {
    pub fn new(folder: Folder) -> Self {
        Self { folder, functions: String::new(), launches: Vec::new(), modules: HashSet::new() }
    }

    pub fn add(&mut self, scene: &Scene<'_>) -> Result<()> {
        scene.check_inputs()?;
        let (index, name) = (scene.launch.head.index, scene.name()?);
        let mut c =
            format!("\n// {}\nstatic void launch_{index}(void) {{\n", comment(&short_name(name)));
        for (limit, value) in &scene.limits {
            writeln!(c, "    cuCtxSetLimit({limit}, {value}u);")?;
        }
        writeln!(
            c,
            "    Handle kernel = load_kernel({}, {});",
            string(&self.module(scene)?),
            string(name)
        )?;
        for (attribute, value) in scene.function_attributes() {
            writeln!(c, "    cuFuncSetAttribute(kernel, {attribute}, {value});")?;
        }
        self.buffers(scene, &mut c)?;
        arguments(scene, &mut c)?;
        launch(scene, &mut c)?;
        checks(scene, &mut c)?;
        self.functions += &(c + "    release();\n}\n");
        self.launches.push(index);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let calls: String =
            self.launches.iter().map(|index| format!("    launch_{index}();\n")).collect();
        let main = format!(
            "\nint main(int count, char **words) {{\n    open_driver(count, words);\n\
             {calls}    return verdict();\n}}\n"
        );
        self.folder.write("reproducer.c", [SUPPORT, &self.functions, &main].concat().as_bytes())?;
        self.folder.write("Makefile", MAKEFILE.as_bytes())
    }

    /// Writes the launch's module if it is new, and gives its file name.
    fn module(&mut self, scene: &Scene<'_>) -> Result<String> {
        let image = scene.image()?;
        let extension = match Image::new(&image)?.kind() {
            ImageKind::Ptx => "ptx",
            ImageKind::Cubin => "cubin",
            _ => "fatbin",
        };
        let name = format!("module-{}.{extension}", &blake3::hash(&image).to_hex()[..16]);
        if self.modules.insert(name.clone()) {
            self.folder.write(&name, &image)?;
        }
        Ok(name)
    }

    /// Writes the launch's memory to files, and adds the lines that bring it back.
    fn buffers(&self, scene: &Scene<'_>, c: &mut String) -> Result<()> {
        let snapshots = [("before", Some(&scene.before)), ("after", scene.after.as_ref())];
        let snapshots = snapshots.iter().filter_map(|&(when, snapshot)| Some((when, snapshot?)));
        let file = |id: u64, when: &str| format!("data/{}/{id}.{when}", scene.launch.head.index);
        for Region { allocation, variable, .. } in &scene.before.regions {
            let (id, size, skew) =
                (allocation.id, allocation.size, allocation.address % KEPT_ALIGNMENT);
            let after = scene.after.as_ref().map(|_| file(id, "after"));
            let [variable, before, after] = [variable.clone(), Some(file(id, "before")), after]
                .map(|text| text.as_deref().map_or("NULL".into(), string));
            writeln!(
                c,
                "    Buffer *buffer_{id} = buffer({variable}, {size}, {skew}, {before}, {after});"
            )?;
        }
        let mut count = 0;
        for (when, snapshot) in snapshots.clone() {
            for region in &snapshot.regions {
                let place = format!("buffer_{}->{when}", region.allocation.id);
                scene.pointers_in(region, |pointer| {
                    count += 1;
                    if count > MAX_POINTERS {
                        return skip(format!("its buffers hold more than {MAX_POINTERS} pointers"));
                    }
                    point(&place, &pointer, c)
                })?;
            }
        }
        // The files come last, so that a launch that is skipped leaves none.
        for (when, snapshot) in snapshots {
            let mut stored = scene.stored(snapshot);
            for Region { allocation: Allocation { id, size, .. }, .. } in &snapshot.regions {
                self.folder.copy(&file(*id, when), &mut stored, *id, 0..*size)?;
            }
        }
        Ok(())
    }
}

fn arguments(scene: &Scene<'_>, c: &mut String) -> Result<()> {
    c.push('\n');
    for (index, (argument, text)) in
        scene.arguments.iter().zip(argument_texts(scene.launch, &scene.description)).enumerate()
    {
        let lines: Vec<_> = argument
            .bytes
            .chunks(BYTES_IN_LINE)
            .map(|line| list(line.iter().map(|byte| format!("{byte:#04x}"))))
            .collect();
        writeln!(
            c,
            "    // {}\n    unsigned char argument_{index}[] = {{{}}};",
            comment(&text),
            lines.join(",\n        ")
        )?;
        argument
            .pointers
            .iter()
            .try_for_each(|pointer| point(&format!("argument_{index}"), pointer, c))?;
    }
    Ok(())
}

/// Makes the pointer in `bytes` name the reproducer's own memory.
fn point(bytes: &str, pointer: &Pointer, c: &mut String) -> Result<()> {
    let plus =
        |base: String, offset: u64| if offset == 0 { base } else { format!("{base} + {offset}") };
    let place = plus(bytes.into(), pointer.offset as u64);
    let address =
        plus(format!("buffer_{}->address", pointer.allocation.id), pointer.allocation_offset());
    let Some(map) = &pointer.tensor_map else {
        return Ok(writeln!(c, "    point({place}, {address});")?);
    };
    tensor_map::check(map)?;
    let ([interleave, options @ ..], steps) = (map.options, array("unsigned", &map.steps));
    let (form, middle) = match &map.form {
        TensorForm::Tiled { tile } => {
            ("Tiled", format!("{}, {steps}, {interleave}", array("unsigned", tile)))
        }
        TensorForm::Im2col { lower, upper, channels, pixels } => (
            "Im2col",
            format!(
                "{}, {}, {channels}, {pixels}, {steps}, {interleave}",
                array("int", lower),
                array("int", upper)
            ),
        ),
        TensorForm::Im2colWide { lower, upper, channels, pixels, mode } => (
            "Im2colWide",
            format!("{lower}, {upper}, {channels}, {pixels}, {steps}, {interleave}, {mode}"),
        ),
        TensorForm::Unknown => unreachable!("it is checked above"),
    };
    let tensor = format!(
        "{}, {}, {address}, {}, {}",
        map.data_type,
        map.sizes.len(),
        array("uint64_t", &map.sizes),
        array("uint64_t", &map.strides)
    );
    Ok(writeln!(
        c,
        "    ENCODE({place}, {form}, {tensor},\n           {middle}, {});",
        list(options)
    )?)
}

fn launch(scene: &Scene<'_>, c: &mut String) -> Result<()> {
    let head = &scene.launch.head;
    write!(
        c,
        "\n    Config config = {{.shape = {{.grid = {{{}}}, .block = {{{}}}, .shared = {}}}}};\n",
        list(head.grid),
        list(head.block),
        head.shared
    )?;
    let attribute = |(id, value): &(u32, Vec<u8>)| format!("{{{id}, 0, {{{}}}}}", items(value));
    let attributes: Vec<_> = scene.launch_attributes().map(attribute).collect();
    if !attributes.is_empty() {
        writeln!(
            c,
            "    config.attributes = {};\n    config.count = {};",
            array("Attribute", &attributes),
            attributes.len()
        )?;
    }
    let arguments: Vec<_> =
        (0..scene.arguments.len()).map(|index| format!("argument_{index}")).collect();
    Ok(writeln!(
        c,
        "    launch(kernel, config, {}, {});\n",
        u8::from(scene.is_cooperative()),
        array("void *", &arguments)
    )?)
}

fn checks(scene: &Scene<'_>, c: &mut String) -> Result<()> {
    let index = scene.launch.head.index;
    if scene.after.is_none() {
        scene
            .before
            .regions
            .iter()
            .try_for_each(|region| writeln!(c, "    (void)buffer_{};", region.allocation.id))?;
        return Ok(writeln!(
            c,
            "    puts(\"launch {index} ran; its outputs were not recorded, and are not checked\");"
        )?);
    }
    for view in compare::views(scene)? {
        let (what, stride) = (format!("launch {index}: {}", view.route), view.element.stride);
        // The reproducer prints this, and it can hold the name of a variable.
        let what = string(&text::printable(&what));
        let members: Vec<_> =
            view.element.leaves.iter().filter_map(member).chain(["{0}".into()]).collect();
        let (start, first) = (view.range.start, view.relative().start / stride as i64);
        writeln!(
            c,
            "    check({what}, buffer_{}, {start}, {first}, {}, {stride}, {});",
            view.allocation,
            view.len(),
            array("Member", &members)
        )?;
    }
    Ok(())
}

fn member(leaf: &Leaf) -> Option<String> {
    let kind = match leaf.kind {
        Kind::Address => return None,
        Kind::Number(Scalar::F16) => "F16",
        Kind::Number(Scalar::BF16) => "BF16",
        Kind::Number(Scalar::F32) => "F32",
        Kind::Number(Scalar::F64) => "F64",
        Kind::Number(scalar) if scalar.is_signed() => "SIGNED",
        _ => "EXACT",
    };
    (!leaf.range.is_empty())
        .then(|| format!("{{{}, {}, {kind}}}", leaf.range.start, leaf.range.len()))
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The inside of an initialiser, which in C cannot be empty.
fn items(items: &[impl Display]) -> String {
    if items.is_empty() { "0".into() } else { list(items) }
}

fn array(ty: &str, values: &[impl Display]) -> String {
    format!("({ty}[]){{{}}}", items(values))
}

/// A string literal. A question mark could begin a trigraph.
fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// Text for a `//` comment, which can neither end it nor draw the next line into it.
fn comment(text: &str) -> String {
    text.replace('…', "...")
        .chars()
        .map(|c| if matches!(c, ' '..='~') && !"\\?".contains(c) { c } else { '_' })
        .collect()
}

#[test]
fn names_stay_text() {
    assert_eq!(string("a\");\n\\??/é"), r#""a\042);\012\134\077\077/\303\251""#);
    assert_eq!(comment("a\nexit(0);\r??/\\"), "a_exit(0);___/_");
}
