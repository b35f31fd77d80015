//! The symbolic heap of one state: the cells that have been written. Any other cell holds what its history says.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::history::Era;
use crate::graph::ObjectId;
use crate::graph::build::Builder;
use crate::graph::dependence::{Access, Part};
use crate::smt::Term;

/// A pointer that is read at a variable index may be any of up to this many that were written.
const MOST_RIVALS: usize = 4;

#[derive(Debug, Clone, Default)]
pub(in crate::graph) struct Heap {
    /// Sorted by place. Cells with the same index do not overlap.
    cells: Rc<Vec<Cell>>,
    pub(in crate::graph) era: Era,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::graph) struct Place {
    pub(in crate::graph) object: ObjectId,
    pub(in crate::graph) part: Part,
    /// The variable part of the offset.
    pub(in crate::graph) index: Option<Term>,
    pub(in crate::graph) offset: i32,
}

#[derive(Debug, Clone, Copy)]
pub(in crate::graph) struct Cell {
    pub(in crate::graph) place: Place,
    pub(in crate::graph) access: Access,
    pub(in crate::graph) value: Term,
}

impl Place {
    pub(in crate::graph) fn start(object: ObjectId, part: Part) -> Place {
        Place { object, part, index: None, offset: 0 }
    }

    pub(in crate::graph) fn at(self, offset: i32) -> Place {
        Place { offset, ..self }
    }

    fn is_comparable(self, other: Place) -> bool {
        self.at(0) == other.at(0)
    }
}

impl Cell {
    pub(in crate::graph) fn end(&self) -> i32 {
        self.place.offset + i32::from(self.access.size)
    }
}

impl Heap {
    pub(in crate::graph) fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub(in crate::graph) fn cells_mut(&mut self) -> &mut Vec<Cell> {
        Rc::make_mut(&mut self.cells)
    }

    pub(in crate::graph) fn of(&self, object: ObjectId) -> &[Cell] {
        &self.cells[self.positions_of(object)]
    }

    pub(in crate::graph) fn clear(&mut self, object: ObjectId) {
        let positions = self.positions_of(object);
        if !positions.is_empty() {
            self.cells_mut().drain(positions);
        }
    }

    fn positions_of(&self, object: ObjectId) -> Range<usize> {
        let start = self.cells.partition_point(|cell| cell.place.object < object);
        start..start + self.cells[start..].iter().take_while(|cell| cell.place.object == object).count()
    }

    pub(in crate::graph) fn overlapping(&self, place: Place, size: i32) -> &[Cell] {
        &self.cells[self.positions_overlapping(place, size)]
    }

    fn positions_overlapping(&self, place: Place, size: i32) -> Range<usize> {
        let start = self.cells.partition_point(|cell| cell.place.at(cell.end() - 1) < place);
        let end = place.at(place.offset.saturating_add(size));
        start..start + self.cells[start..].iter().take_while(|cell| cell.place < end).count()
    }
}

impl Builder<'_> {
    /// The value of a cell, pieced together from written cells and, in the gaps, from history.
    pub(in crate::graph) fn read_in(&mut self, heap: &Heap, place: Place, access: Access) -> Term {
        let end = place.offset + i32::from(access.size);
        let written = heap.overlapping(place, access.size.into());
        match written {
            [] => return self.recall_beside(heap, place, access),
            [cell] if cell.place == place && cell.access.size == access.size => return cell.value,
            _ => {}
        }
        let (mut value, mut offset) = (None, place.offset);
        while offset < end {
            let next = written.iter().find(|cell| cell.end() > offset);
            let (piece, stop) = match next.filter(|cell| cell.place.offset <= offset) {
                Some(cell) => (self.slice(cell, offset..cell.end().min(end)).value, cell.end().min(end)),
                None => {
                    let stop = next.map_or(end, |cell| cell.place.offset);
                    (self.recall_beside(heap, place.at(offset), access.of_size(stop - offset)), stop)
                }
            };
            value = Some(value.map_or(piece, |low| self.values.terms.concat(piece, low)));
            offset = stop;
        }
        value.expect("a cell is not empty")
    }

    /// A cell that was not written under this index may have been under another: it is one of a few, or unknown.
    fn recall_beside(&mut self, heap: &Heap, place: Place, access: Access) -> Term {
        let cells = if place.index.is_some() { heap.of(place.object) } else { &[] };
        let rivals: SmallVec<[_; MOST_RIVALS]> = cells.iter().filter(|cell| may_alias(cell, place, access)).collect();
        let Some(last) = rivals.last() else { return self.recall(place, access, heap.era) };
        let mut value = self.unknown_beside(place, access, last.value);
        if access.size == 8 && rivals.len() <= MOST_RIVALS {
            for rival in rivals.into_iter().filter(|rival| rival.access.size == 8) {
                let (mine, theirs) = (self.offset_of(place), self.offset_of(rival.place));
                let is_same = self.values.terms.eq(mine, theirs);
                value = self.values.terms.ite(is_same, rival.value, value);
            }
        }
        value
    }

    fn slice(&mut self, cell: &Cell, range: Range<i32>) -> Cell {
        let low = 8 * (range.start - cell.place.offset) as u32;
        let value = self.values.terms.extract(cell.value, low, 8 * range.len() as u32);
        Cell { place: cell.place.at(range.start), access: cell.access.of_size(range.end - range.start), value }
    }

    pub(in crate::graph) fn read(&mut self, place: Place, access: Access) -> Term {
        let value = self.read_in(&self.state.heap.clone(), place, access);
        self.refine(value)
    }

    /// Where `guard` holds, writes a cell. What is left of cells that it overlaps stays.
    pub(in crate::graph) fn write(&mut self, place: Place, access: Access, mut value: Term, guard: Term) {
        if guard != Term::TRUE {
            let old = self.read(place, access);
            value = self.values.terms.ite(guard, value, old);
        }
        let new = Cell { place, access, value };
        let positions = self.state.heap.positions_overlapping(place, access.size.into());
        let old = &self.state.heap.cells[positions.clone()];
        let (first, last) = (old.first().copied(), old.last().copied());
        let before =
            first.filter(|cell| cell.place < place).map(|cell| self.slice(&cell, cell.place.offset..place.offset));
        let after = last.filter(|cell| cell.end() > new.end()).map(|cell| self.slice(&cell, new.end()..cell.end()));
        self.state.heap.cells_mut().splice(positions, before.into_iter().chain([new]).chain(after));
    }

    pub(in crate::graph) fn merge_heaps(&mut self, gate: Term, a: Heap, b: Heap) -> Heap {
        let era = self.history.join(gate, a.era, b.era);
        if Rc::ptr_eq(&a.cells, &b.cells) {
            return Heap { cells: a.cells, era };
        }
        let mut cells = Vec::<Cell>::with_capacity(a.cells.len().max(b.cells.len()));
        let (mut left, mut right) = (a.cells.iter().peekable(), b.cells.iter().peekable());
        loop {
            let (cell, other) = match (left.peek(), right.peek()) {
                (Some(&&first), Some(&&second))
                    if first.place == second.place && first.access.size == second.access.size =>
                {
                    let access = Access { age: first.access.age.min(second.access.age), ..first.access };
                    cells.push(Cell { value: self.values.terms.ite(gate, first.value, second.value), access, ..first });
                    _ = (left.next(), right.next());
                    continue;
                }
                (Some(first), Some(second)) if second.place < first.place => (right.next(), &a),
                (Some(_), _) => (left.next(), &b),
                (None, _) => (right.next(), &a),
            };
            let Some(mut cell) = cell.copied() else { break };
            if let Some(last) =
                cells.last().filter(|last| last.place.is_comparable(cell.place) && last.end() > cell.place.offset)
            {
                if last.end() >= cell.end() {
                    continue;
                }
                cell = self.slice(&cell, last.end()..cell.end());
            }
            // An object that one side made does not exist on the other, so nothing there can read it.
            let is_absent = self.is_made_here(cell.place.object) && other.of(cell.place.object).is_empty();
            if !is_absent || cell.place.part == Part::Owned {
                let (then, otherwise) =
                    (self.read_in(&a, cell.place, cell.access), self.read_in(&b, cell.place, cell.access));
                cell.value = self.values.terms.ite(gate, then, otherwise);
            }
            cells.push(cell);
        }
        Heap { cells: Rc::new(cells), era }
    }
}

/// Whether `cell`, which has another index than `place`, may be the same memory.
pub(in crate::graph) fn may_alias(cell: &Cell, place: Place, access: Access) -> bool {
    cell.place.part == Part::Bytes
        && place.part == Part::Bytes
        && cell.place.index != place.index
        && access.class.may_be(cell.access.class)
}
