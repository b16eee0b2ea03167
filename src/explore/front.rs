//! The points that nothing beats in both area and time.

use std::collections::BTreeMap;

use super::problem::Point;

/// As the area rises, the cost falls.
#[derive(Clone, Debug, Default)]
pub struct Front(BTreeMap<u64, Point>);

impl Front {
    /// The least cost at no more than this area.
    pub fn cost_within(&self, area: u64) -> Option<u64> {
        self.0
            .range(..=area)
            .next_back()
            .map(|(_, point)| point.cost)
    }

    /// Returns whether the point joined. Of two equal points, that with fewer instructions stays.
    pub fn offer(&mut self, point: &Point) -> bool {
        if let Some((_, known)) = self.0.range(..=point.area).next_back()
            && (known.cost, known.area, known.set.len())
                <= (point.cost, point.area, point.set.len())
        {
            return false;
        }
        let beaten: Vec<u64> = self
            .0
            .range(point.area..)
            .take_while(|(_, known)| known.cost >= point.cost)
            .map(|(&area, _)| area)
            .collect();
        beaten.iter().for_each(|area| drop(self.0.remove(area)));
        self.0.insert(point.area, point.clone());
        true
    }

    pub fn points(&self) -> impl DoubleEndedIterator<Item = &Point> + ExactSizeIterator + Clone {
        self.0.values()
    }

    pub fn fastest(&self) -> Option<&Point> {
        self.points().next_back()
    }

    /// The point that lies furthest above the straight line from no area to the fastest point,
    /// when the speed-up is plotted against the area.
    pub fn knee(&self) -> Option<&Point> {
        let (first, last) = (self.points().next()?, self.fastest()?);
        let gain = |point: &Point| first.cost as f64 / point.cost.max(1) as f64 - 1.0;
        let height =
            |point: &Point| gain(point) / gain(last) - point.area as f64 / last.area.max(1) as f64;
        self.points()
            .filter(|point| !point.set.is_empty())
            .max_by(|x, y| height(x).total_cmp(&height(y)))
            .or(Some(last))
    }
}
