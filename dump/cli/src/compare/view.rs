//! Shares a launch's memory out among its pointers: a byte belongs to the nearest one at or before it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use fatbin::types::{Shape, Type};

use super::Element;
use crate::scene::Scene;
use crate::typing::{self, Pointee};

/// A linked structure holds a pointer for each node, and nobody reads a report on each.
const MAX_FOLLOWED: usize = 256;
/// Memory that is further down a list than this is reported without the way to it.
const MAX_HOPS: usize = 32;

/// How a kernel reaches some memory. It holds no address, so it is the same in every run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    root: Root,
    /// In each buffer on the way, the offset of the next pointer.
    hops: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Root {
    Argument {
        index: usize,
        at: usize,
    },
    Variable(String),
    /// Memory to which the way is not known, by its position in the snapshot.
    Other(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// What lies before an allocation's first pointer.
    Lead,
    Elements,
    /// What is left after the last whole element.
    Rest,
}

/// Some elements of one type in one allocation.
#[derive(Clone)]
pub struct View {
    pub route: Route,
    pub part: Part,
    pub allocation: u64,
    /// Where its pointer points, and which bytes it has, both from the start of the allocation.
    pub origin: u64,
    pub range: Range<u64>,
    pub element: Rc<Element>,
    pub is_guess: bool,
    pub is_const: bool,
}

struct Anchor {
    route: Route,
    offset: u64,
    pointee: Option<Pointee>,
    is_const: bool,
}

/// Has the last word on an element type.
pub type Retype<'a> = &'a dyn Fn(&Route, Option<Pointee>) -> Option<Pointee>;

impl From<Root> for Route {
    fn from(root: Root) -> Self {
        Self { root, hops: Vec::new() }
    }
}

impl Route {
    /// The argument, and the pointer's offset in it.
    pub fn argument(&self) -> Option<(usize, usize)> {
        if let Root::Argument { index, at } = self.root { Some((index, at)) } else { None }
    }

    pub fn is_direct(&self) -> bool {
        self.hops.is_empty()
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.root {
            Root::Argument { index, at: 0 } => write!(f, "argument {index}"),
            Root::Argument { index, at } => write!(f, "argument {index} @{at}"),
            Root::Variable(name) => write!(f, "variable {name}"),
            Root::Other(_) => write!(f, "memory reached through a buffer"),
        }?;
        self.hops.iter().try_for_each(|offset| write!(f, " -> pointer at byte {offset}"))
    }
}

impl View {
    /// Its bytes, counted from its pointer.
    pub fn relative(&self) -> Range<i64> {
        self.range.start as i64 - self.origin as i64..self.range.end as i64 - self.origin as i64
    }

    /// The view of these bytes, counted from its pointer.
    pub fn with(&self, relative: Range<i64>) -> Self {
        let [start, end] =
            [relative.start, relative.end].map(|offset| self.origin.saturating_add_signed(offset));
        Self { range: start..end, ..self.clone() }
    }

    pub fn len(&self) -> u64 {
        (self.range.end - self.range.start) / self.element.stride as u64
    }
}

/// Views that cover each recorded byte once, those of the arguments first.
pub fn views(scene: &Scene<'_>) -> Result<Vec<View>> {
    views_with(scene, &|_, pointee| pointee)
}

pub fn views_with(scene: &Scene<'_>, retype: Retype<'_>) -> Result<Vec<View>> {
    let (mut anchors, mut tiler) = (anchors(scene)?, Tiler::default());
    for (position, region) in scene.before.regions.iter().enumerate() {
        let mut anchors = anchors.remove(&region.allocation.id).unwrap_or_default();
        anchors
            .iter_mut()
            .for_each(|anchor| anchor.pointee = retype(&anchor.route, anchor.pointee.take()));
        // Of equal pointers, the one to report is the one that the kernel can write through.
        anchors.sort_by_key(|anchor| {
            (anchor.offset, anchor.pointee.as_ref().is_none_or(|p| p.is_guess), anchor.is_const)
        });
        anchors.dedup_by_key(|anchor| anchor.offset);
        for span in &region.spans {
            let range = span.offset..span.offset + span.size;
            let later = &anchors[anchors.partition_point(|anchor| anchor.offset < range.start)..];
            match &later[..later.partition_point(|anchor| anchor.offset <= range.end)] {
                [] => {
                    let route = Route::from(Root::Other(position));
                    let pointee = retype(&route, None);
                    let other = Anchor { route, offset: span.offset, pointee, is_const: false };
                    tiler.tile(region.allocation.id, range, &[other]);
                }
                inside => tiler.tile(region.allocation.id, range, inside),
            }
        }
    }
    let mut views = tiler.views;
    views.sort_by_key(|view| {
        (
            !view.route.is_direct(),
            view.route.argument().unwrap_or((usize::MAX, 0)),
            view.part == Part::Lead,
        )
    });
    Ok(views)
}

#[derive(Default)]
struct Tiler {
    views: Vec<View>,
    /// An element can be large and many pointers can share its type, so it is made once. The key
    /// is the address of the type, which is kept so that no other takes it.
    elements: HashMap<Option<*const Shape>, (Option<Type>, Rc<Element>)>,
}

impl Tiler {
    fn element(&mut self, ty: Option<&Type>) -> Rc<Element> {
        let make = || {
            let element = ty.and_then(Element::of).filter(|element| !element.leaves.is_empty());
            (ty.cloned(), element.unwrap_or_else(|| Element::untyped(1)).into())
        };
        let key = ty.map(|ty| std::ptr::from_ref(ty.shape()));
        self.elements.entry(key).or_insert_with(make).1.clone()
    }

    fn tile(&mut self, allocation: u64, span: Range<u64>, anchors: &[Anchor]) {
        let bytes = self.element(None);
        for (index, anchor) in anchors.iter().enumerate() {
            let element = self.element(anchor.pointee.as_ref().map(|pointee| &pointee.ty));
            let (origin, stride) = (anchor.offset, element.stride as u64);
            let end = anchors.get(index + 1).map_or(span.end, |next| next.offset);
            let whole = end - (end - origin) % stride;
            let lead = if index == 0 { span.start..origin } else { origin..origin };
            let leading = if (lead.end - lead.start) % stride == 0 { &element } else { &bytes };
            let is_guess = anchor.pointee.as_ref().is_some_and(|pointee| pointee.is_guess);
            let view = |(part, range, element): (Part, Range<u64>, &Rc<Element>)| View {
                route: anchor.route.clone(),
                part,
                allocation,
                origin,
                range,
                element: element.clone(),
                is_guess: is_guess || part == Part::Lead,
                is_const: anchor.is_const,
            };
            let parts = [
                (Part::Lead, lead, leading),
                (Part::Elements, origin..whole, &element),
                (Part::Rest, whole..end, &bytes),
            ];
            self.views.extend(parts.into_iter().filter(|part| !part.1.is_empty()).map(view));
        }
    }
}

/// The pointers into each allocation. Those in buffers count only for an allocation that is
/// reached in no shorter way, because buffers also hold stale ones.
fn anchors(scene: &Scene<'_>) -> Result<BTreeMap<u64, Vec<Anchor>>> {
    let mut all = BTreeMap::<u64, Vec<Anchor>>::new();
    for (index, argument) in scene.arguments.iter().enumerate() {
        let ty = scene.description.params.get(index).and_then(|param| param.ty.as_ref());
        for pointer in &argument.pointers {
            all.entry(pointer.allocation.id).or_default().push(Anchor {
                route: Root::Argument { index, at: pointer.offset }.into(),
                offset: pointer.allocation_offset(),
                pointee: typing::pointee(&scene.description, index, pointer.offset),
                is_const: ty.is_some_and(points_to_const),
            });
        }
    }
    for region in &scene.before.regions {
        if let Some(name) = &region.variable {
            let route = Root::Variable(name.clone()).into();
            all.entry(region.allocation.id).or_default().push(Anchor {
                route,
                offset: 0,
                pointee: None,
                is_const: false,
            });
        }
    }

    let mut waiting: VecDeque<u64> = all.keys().copied().collect();
    let regions = scene.before.regions.iter();
    let mut unreached = regions.filter(|region| !all.contains_key(&region.allocation.id)).count();
    while scene.has_bytes()
        && unreached > 0
        && let Some(id) = waiting.pop_front()
    {
        let Some(region) = scene.region(id) else { continue };
        let holders: BTreeMap<_, _> =
            all[&id].iter().map(|anchor| (anchor.offset, anchor)).collect();
        let mut found = BTreeMap::<u64, Vec<Anchor>>::new();
        scene.pointers_in(region, |pointer| {
            let at = pointer.offset as u64;
            if !all.contains_key(&pointer.allocation.id)
                && let Some((_, holder)) = holders.range(..=at).next_back()
                && holder.route.hops.len() < MAX_HOPS
                && let anchors = found.entry(pointer.allocation.id).or_default()
                && anchors.len() < MAX_FOLLOWED
            {
                anchors.push(holder.follow(at, pointer.allocation_offset()));
            }
            Ok(())
        })?;
        unreached -= found.len();
        waiting.extend(found.keys());
        all.extend(found);
    }
    Ok(all)
}

impl Anchor {
    /// The anchor for a pointer that lies `at` this offset of the same allocation.
    fn follow(&self, at: u64, offset: u64) -> Self {
        let mut route = self.route.clone();
        route.hops.push(at - self.offset);
        let pointee = self.pointee.as_ref().and_then(|pointee| match pointee.ty.shape() {
            Shape::Pointer(ty) => Some(Pointee { ty: ty.clone()?, is_guess: pointee.is_guess }),
            _ => None,
        });
        Self {
            route,
            offset,
            pointee,
            is_const: self.pointee.as_ref().is_some_and(|pointee| points_to_const(&pointee.ty)),
        }
    }
}

fn points_to_const(ty: &Type) -> bool {
    matches!(ty.shape(), Shape::Pointer(_))
        && (ty.name().starts_with("const ") || ty.name().ends_with(" const*"))
}
