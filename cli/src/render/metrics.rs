//! A check's report in Prometheus's text format. Details stay out of the labels, as they hold counts.

use std::collections::BTreeMap;

use nicsel::text::{Label, join};

use super::health::Health;

/// Each set of labels once, with its value.
type Samples = BTreeMap<String, usize>;

pub fn lines(health: &Health<'_>) -> Vec<String> {
    let report = health.report;
    let mut nodes: Samples = report.alike.iter().map(|node| (labels(&[("node", node)]), 1)).collect();
    let mut findings = Samples::new();
    for finding in &report.findings {
        let whole_node = [Label::default()];
        let ports = if finding.ports.is_empty() { &whole_node[..] } else { &finding.ports };
        for node in &finding.nodes {
            let is_ok = nodes.entry(labels(&[("node", node)])).or_insert(1);
            *is_ok &= usize::from(!finding.effect.fails(health.strict));
            for port in ports {
                let (effect, cause) = (finding.effect.code(), finding.cause);
                findings.insert(
                    labels(&[("node", node), ("effect", effect), ("cause", cause), ("port", port)]),
                    1,
                );
            }
        }
    }
    let single = |value| Samples::from([(String::new(), value)]);
    [
        gauge("ok", "Whether the check passed.", single(health.is_ok().into())),
        gauge("nodes", "How many nodes were checked.", single(report.nodes)),
        gauge("unreadable_files", "How many files could not be read.", single(health.unreadable.len())),
        gauge("node_ok", "Whether the node passed.", nodes),
        gauge("finding", "What is wrong with a node, or with one of its ports.", findings),
    ]
    .concat()
}

fn gauge(name: &str, help: &str, samples: Samples) -> Vec<String> {
    let name = format!("nicsel_check_{name}");
    let mut lines = vec![format!("# HELP {name} {help}"), format!("# TYPE {name} gauge")];
    lines.extend(samples.iter().map(|(labels, value)| format!("{name}{labels} {value}")));
    lines
}

fn labels(pairs: &[(&str, &str)]) -> String {
    format!("{{{}}}", join(pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escape(value))), ","))
}

/// The format has escapes for three characters. What else a terminal would act on is spelt out.
fn escape(value: &str) -> String {
    let line = |line: &str| Label::from(line).to_string().replace('\\', r"\\").replace('"', "\\\"");
    join(value.split('\n').map(line), r"\n")
}
