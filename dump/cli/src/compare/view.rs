//! Shares a launch's memory out among its pointers: a byte belongs to the nearest one at or before it.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use fatbin::types::{Shape, Type};
use fatbin_recording::records::Region;

use super::Element;
use crate::scene::Scene;
use crate::typing::{self, Pointee};

/// A linked structure holds a pointer for each node, and nobody reads a report on each.
const MAX_FOLLOWED: usize = 256;

/// How a kernel reaches some memory. It holds no address, so it is the same in every run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    pub root: Root,
    /// In each buffer on the way, the offset of the next pointer.
    hops: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Root {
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
    let (mut anchors, mut views) = (anchors(scene)?, Vec::new());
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
            let route = Route { root: Root::Other(position), hops: Vec::new() };
            let other = Anchor {
                pointee: retype(&route, None),
                route,
                offset: span.offset,
                is_const: false,
            };
            let inside: Vec<_> = anchors
                .iter()
                .filter(|anchor| (range.start..=range.end).contains(&anchor.offset))
                .collect();
            tile(region, range, &if inside.is_empty() { vec![&other] } else { inside }, &mut views);
        }
    }
    views.sort_by_key(|view| {
        (
            !view.route.is_direct(),
            view.route.argument().unwrap_or((usize::MAX, 0)),
            view.part == Part::Lead,
        )
    });
    Ok(views)
}

fn tile(region: &Region, span: Range<u64>, anchors: &[&Anchor], views: &mut Vec<View>) {
    let (bytes, allocation) = (Rc::new(Element::bytes()), region.allocation.id);
    for (index, anchor) in anchors.iter().enumerate() {
        let element = anchor.pointee.as_ref().and_then(|pointee| Element::of(&pointee.ty));
        let element =
            element.filter(|element| !element.leaves.is_empty()).map_or(bytes.clone(), Rc::new);
        let (origin, stride) = (anchor.offset, element.stride as u64);
        let end = anchors.get(index + 1).map_or(span.end, |next| next.offset);
        let whole = end - (end - origin) % stride;
        let lead = if index == 0 { span.start..origin } else { origin..origin };
        let leading = if (lead.end - lead.start) % stride == 0 { &element } else { &bytes };
        for (part, range, element) in [
            (Part::Lead, lead, leading),
            (Part::Elements, origin..whole, &element),
            (Part::Rest, whole..end, &bytes),
        ] {
            let is_guess = part == Part::Lead
                || anchor.pointee.as_ref().is_some_and(|pointee| pointee.is_guess);
            let (route, element, is_const) =
                (anchor.route.clone(), element.clone(), anchor.is_const);
            views.extend((!range.is_empty()).then_some(View {
                route,
                part,
                allocation,
                origin,
                range,
                element,
                is_guess,
                is_const,
            }));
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
                route: Route {
                    root: Root::Argument { index, at: pointer.offset },
                    hops: Vec::new(),
                },
                offset: pointer.allocation_offset(),
                pointee: typing::pointee(&scene.description, index, pointer.offset),
                is_const: ty.is_some_and(points_to_const),
            });
        }
    }
    for region in &scene.before.regions {
        if let Some(name) = &region.variable {
            let route = Route { root: Root::Variable(name.clone()), hops: Vec::new() };
            all.entry(region.allocation.id).or_default().push(Anchor {
                route,
                offset: 0,
                pointee: None,
                is_const: false,
            });
        }
    }

    let mut waiting: VecDeque<u64> = all.keys().copied().collect();
    while scene.has_bytes()
        && scene.before.regions.iter().any(|region| !all.contains_key(&region.allocation.id))
        && let Some(id) = waiting.pop_front()
    {
        let Some(region) = scene.before.region(id) else { continue };
        let mut found = BTreeMap::<u64, Vec<Anchor>>::new();
        for pointer in scene
            .pointers_in(&scene.before, region)?
            .iter()
            .filter(|p| !all.contains_key(&p.allocation.id))
        {
            let before = all[&id].iter().filter(|anchor| anchor.offset <= pointer.offset as u64);
            let Some(holder) = before.max_by_key(|anchor| anchor.offset) else { continue };
            let anchors = found.entry(pointer.allocation.id).or_default();
            if anchors.len() < MAX_FOLLOWED {
                anchors.push(holder.follow(pointer.offset as u64, pointer.allocation_offset()));
            }
        }
        waiting.extend(found.keys());
        all.append(&mut found);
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
