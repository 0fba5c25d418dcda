//! Runs every rule over the classes of node.

use super::class::Class;
use super::difference::{Difference, Differences};
use super::reference::Reference;
use super::{compare, gpu_planes, paths};

/// What is wrong with each class.
pub(super) fn differences(classes: &[Class], reference: &Reference<'_>) -> Vec<Differences> {
    let mut found: Vec<Differences> =
        classes.iter().map(|class| compare::differences(class, reference)).collect();
    if !reference.routed {
        among_the_sound(classes, &mut found, paths::differences);
    }
    among_the_sound(classes, &mut found, |sound| gpu_planes::differences(sound, reference));
    found
}

/// A node that is known to break the job has no say in `rule`, and is not blamed twice.
fn among_the_sound(
    classes: &[Class],
    found: &mut [Differences],
    rule: impl Fn(&[&Class]) -> Vec<Vec<Difference>>,
) {
    let (sound, found): (Vec<&Class>, Vec<&mut Differences>) =
        classes.iter().zip(found).filter(|(_, found)| !found.breaks()).unzip();
    for (found, new) in found.into_iter().zip(rule(&sound)) {
        for difference in new {
            found.add(difference);
        }
    }
}
