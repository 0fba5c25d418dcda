//! Whether each GPU's rails lead to the same GPU's on the other nodes. Swapped cables make them not.

use std::cmp::Reverse;

use super::class::Class;
use super::difference::Difference;
use super::finding::Effect;
use super::reference::Reference;
use crate::node::Endpoint;
use crate::node::reach::{self, Path};

/// So many of the largest classes are each tried as the one that is right.
const MOST_MODELS: usize = 7;

/// A rail that is nearer to another GPU's of the model than to its own GPU's.
struct Stray {
    gpu: usize,
    rail: usize,
    /// That other GPU.
    meets: usize,
}

pub(super) fn differences(classes: &[&Class], reference: &Reference<'_>) -> Vec<Vec<Difference>> {
    let model = reference.expected.or_else(|| best_model(classes, reference));
    let judge = |class: &&Class| {
        let Some(model) = model else { return Vec::new() };
        strays(class, model).map(|stray| describe(class, model, &stray, reference)).collect()
    };
    classes.iter().map(judge).collect()
}

fn best_model<'a>(classes: &[&'a Class], reference: &Reference<'_>) -> Option<&'a Class> {
    let mut models: Vec<&Class> = classes.to_vec();
    models.retain(|class| class.ends.len() == reference.rails && class.profile.gpus.count() > 1);
    models.sort_by_key(|class| Reverse(class.nodes.len()));
    models.truncate(MOST_MODELS);
    let merit = |model: &Class| {
        let agreeing = classes.iter().filter(|class| strays(class, model).next().is_none());
        // A model that reaches no node agrees with all of them, and says nothing.
        let reached = agreeing.filter(|class| class.ends.iter().any(|end| model.surely_reaches(end)));
        let subnets: Vec<_> = model.profile.rails.iter().map(|rail| (rail.subnet, rail.sm_lid)).collect();
        (reached.map(|class| class.nodes.len()).sum::<usize>(), Reverse(subnets))
    };
    models.into_iter().max_by_key(|model| merit(model))
}

fn strays<'a>(class: &'a Class, model: &'a Class) -> impl Iterator<Item = Stray> + 'a {
    let (ours, theirs) = (&class.profile.gpus, &model.profile.gpus);
    let is_comparable = ours.count() == theirs.count() && class.ends.len() == model.ends.len();
    let gpus = if is_comparable { 0..ours.count() } else { 0..0 };
    gpus.flat_map(move |gpu| {
        ours.rails[gpu].iter().filter_map(move |&rail| {
            let to = |gpu: usize| closeness(&class.ends[rail], model, gpu);
            let own = to(gpu);
            if own == Some(Reverse(Path::Direct)) {
                return None;
            }
            let meets = (0..theirs.count()).find(|&other| to(other) > own)?;
            Some(Stray { gpu, rail, meets })
        })
    })
}

fn ends_of(class: &Class, gpu: usize) -> impl Iterator<Item = &Endpoint> {
    class.profile.gpus.rails[gpu].iter().map(|&rail| &class.ends[rail])
}

/// The best path that is known from `end` to a GPU of the model. The greater is the closer.
fn closeness(end: &Endpoint, model: &Class, gpu: usize) -> Option<Reverse<Path>> {
    let paths = ends_of(model, gpu).filter_map(|theirs| reach::between(end, theirs).ok());
    paths.filter(|&path| path != Path::Assumed).min().map(Reverse)
}

fn describe(class: &Class, model: &Class, stray: &Stray, reference: &Reference<'_>) -> Difference {
    let Stray { gpu, rail, meets } = *stray;
    let is_cut_off = ends_of(model, gpu).all(|theirs| reach::between(&class.ends[rail], theirs).is_err());
    let effect = if !is_cut_off || reference.routed {
        Effect::Slows
    } else if class.profile.gpus.share_rails {
        Effect::MayBreak
    } else {
        Effect::Breaks
    };
    let (gpu, meets) = (class.profile.gpus.numbers[gpu], model.profile.gpus.numbers[meets]);
    let rail = &class.profile.rails[rail];
    let network = match (rail.sm_lid, rail.subnet) {
        (Some(lid), _) => format!("under subnet manager {lid:#x}"),
        (None, Some(subnet)) => format!("in {subnet}"),
        (None, None) => "in a network".into(),
    };
    let detail = format!(
        "GPU {gpu}'s rail is {network}, like {} GPU {meets}; look for swapped cables or addresses",
        reference.of_others()
    );
    Difference::of_port(effect, "gpu_plane", &rail.name, detail)
}
