//! Why two variables do not share their bytes, and what would change that.

use index_vec::IndexVec;

use super::phases::spread;
use super::timeline::{Event, NodeId};
use super::{Analysed, Exposure, VarMask};
use crate::model::flow::Site;
use crate::model::lds::VarId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Exposed(VarId, Exposure),
    /// One instruction or call accesses both.
    UsedTogether(Site),
    /// The variable is accessed here after the other one, and also before it, perhaps in a loop.
    UsedAgain(VarId, Site),
    /// All accesses to one come before all to the other, and this is the last of the former.
    NeedsBarrierAfter(Site),
    /// A barrier is between them already.
    NeedsFences(Site),
    /// One follows the other in code that only some threads run, so no barrier can go between.
    InDivergentCode(Site),
    /// Neither follows the other, but one phase holds both.
    OnAlternativePaths,
}

impl Analysed {
    /// `None` if they are apart, or among the variables too small to be tracked.
    pub fn why_together(&self, first: VarId, second: VarId) -> Option<Reason> {
        if let Some((&variable, &exposure)) =
            [first, second].iter().find_map(|v| self.exposed.get_key_value(v))
        {
            return Some(Reason::Exposed(variable, exposure));
        }
        let mask = |variable: VarId| {
            self.tracked.iter().position(|&other| other == variable).map(|index| (1 as VarMask) << index)
        };
        let (a, b) = (mask(first)?, mask(second)?);
        self.phases.live.iter().find(|&&live| live & a != 0 && live & b != 0)?;

        let (timeline, phases) = (&self.timeline, &self.phases);
        let accesses = |mask: VarMask| {
            timeline.nodes.indices().filter(move |&node| timeline.nodes[node].accessed() & mask != 0)
        };
        let following = |later, earlier: VarMask, seen: &IndexVec<NodeId, VarMask>| {
            accesses(later).find(|&node| seen[node] & earlier != 0)
        };
        let site = |node: NodeId| timeline.nodes[node].site;
        if let Some(node) = accesses(a).find(|&node| timeline.nodes[node].accessed() & b != 0) {
            return Some(Reason::UsedTogether(site(node)));
        }
        let (early, late) = match (following(a, b, &phases.before), following(b, a, &phases.before)) {
            (None, None) => return Some(Reason::OnAlternativePaths),
            (None, Some(_)) => (a, b),
            (Some(_), None) => (b, a),
            (Some(again_a), Some(again_b)) => {
                let a_starts =
                    accesses(a | b).next().is_some_and(|node| timeline.nodes[node].accessed() & a != 0);
                return Some(if a_starts {
                    Reason::UsedAgain(first, site(again_a))
                } else {
                    Reason::UsedAgain(second, site(again_b))
                });
            }
        };

        let without_uniform_point =
            spread(timeline, &timeline.successors, |node| timeline.nodes[node].is_uniform);
        if let Some(node) = following(late, early, &without_uniform_point) {
            return Some(Reason::InDivergentCode(site(node)));
        }
        let is_between = |node: NodeId| {
            phases.before[node] & early != 0
                && phases.after[node] & early == 0
                && phases.before[node] & late == 0
        };
        let is_unfenced =
            |&node: &NodeId| timeline.nodes[node].event == Event::Wait && !phases.ends_phase[node];
        if let Some(node) = timeline.nodes.indices().filter(is_unfenced).find(|&node| is_between(node)) {
            return Some(Reason::NeedsFences(site(node)));
        }
        let is_last =
            |&node: &NodeId| timeline.successors[node].iter().all(|&next| phases.after[next] & early == 0);
        accesses(early)
            .rfind(is_last)
            .or_else(|| accesses(early).next_back())
            .map(|node| Reason::NeedsBarrierAfter(site(node)))
    }
}
