//! A plan as a picture: sockets side by side, with their switches, GPUs and NICs, and who uses which.

use nicsel::model::{CpuSet, Machine};
use nicsel::text::{count, gbps, join};
use nicsel::{Locality, Nic, Plan, RankPlan, Rejection};

use super::areas::{self, Area, Group, Item};
use super::{loads, numbered};

const PANEL_WIDTH: usize = 540;
const GAP: usize = 12;
const LINE: usize = 17;
/// The characters of small text that fit across a row.
const ROW_CHARACTERS: usize = 72;
/// An item's first line has its name, and then details from this far in.
const DETAIL_INDENT: usize = 140;
const NAME_CHARACTERS: usize = 16;
const BAR_WIDTH: f64 = 80.0;
const COLOURS: u32 = 4;

const STYLE: &str = "text{font:13px 'DejaVu Sans',Verdana,sans-serif;fill:#1f2933}\
.title{font-size:17px;font-weight:bold}.bold{font-weight:bold}.small{font-size:11px;fill:#52606d}\
.faded{fill:#7b8794}.far{font-size:11px;fill:#b44d12}.page{fill:#fff}.area{fill:#f0f4f8;stroke:#bcccdc}\
.group{fill:#fff;stroke:#d9e2ec}.gpu{fill:#e3f9e5;stroke:#57ae5b}.nic{fill:#e6f6ff;stroke:#2186eb}\
.plane1{fill:#f2ebfe;stroke:#8662c7}.plane2{fill:#fffbea;stroke:#cb9b17}.plane3{fill:#ffeef4;stroke:#da4a91}\
.dead{fill:#ffe3e3;stroke:#cf1124;stroke-width:2}.alarm{fill:#ab091e}\
.rejected{fill:#f5f5f5;stroke:#c4c4c4;stroke-dasharray:4 3}.track{fill:#fff;stroke:#9fb3c8}.load{fill:#2186eb}";

/// Shapes, drawn from the top down at one indentation.
struct Pen {
    shapes: String,
    x: usize,
    y: usize,
    width: usize,
}

pub fn draw(machine: &Machine, areas: &[Area<'_>], plan: &Plan) -> String {
    let columns = areas.len().clamp(1, 2);
    let width = columns * (PANEL_WIDTH + GAP) + GAP;
    let mut page = Pen { shapes: String::new(), x: GAP, y: GAP, width: width - 2 * GAP };
    page.line(
        "title",
        &format!("{} on {}", count(plan.ranks.len(), "rank"), areas::summary(machine)),
        width / 11,
    );
    page.y += 4;
    page.paragraph(
        "small",
        "A bar is a NIC's ranks for its rate, against the busiest NIC. Red ports cannot work, and grey ones are not needed.",
    );
    legend(&mut page, areas);
    let unbound = ranks(plan, |rank| rank.cpus.is_none() && rank.gpu.is_none());
    if !unbound.is_empty() {
        page.paragraph("small", &format!("Unbound: {}", listed(&unbound)));
    }

    let drawing = Drawing { machine, plan, fullness: loads::fullness(plan) };
    for row in areas.chunks(columns) {
        let top = page.y + GAP;
        for (column, area) in row.iter().enumerate() {
            let mut pen = Pen {
                shapes: String::new(),
                x: GAP + column * (PANEL_WIDTH + GAP),
                y: top,
                width: PANEL_WIDTH,
            };
            pen.boxed("area", GAP, |pen| drawing.area(pen, area));
            page.shapes += &pen.shapes;
            page.y = page.y.max(pen.y);
        }
    }
    let height = page.y + GAP;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
         <style>{STYLE}</style>\n<rect class=\"page\" width=\"{width}\" height=\"{height}\"/>\n{}</svg>\n",
        page.shapes
    )
}

struct Drawing<'a> {
    machine: &'a Machine,
    plan: &'a Plan,
    fullness: Vec<f64>,
}

impl Drawing<'_> {
    fn area(&self, pen: &mut Pen, area: &Area<'_>) {
        pen.line("bold", &area.title, 60);
        let topology = &self.machine.topology;
        let here = ranks(self.plan, |rank| {
            let near_gpu =
                rank.gpu.map(|gpu| topology.cpus_of(&topology.nodes_near(&self.machine.gpus[gpu].place)));
            near_gpu.as_ref().or(rank.cpus.as_ref()).is_some_and(|cpus| cpus.intersects(&area.cpus))
        });
        if !here.is_empty() {
            pen.paragraph("small", &format!("runs {}", listed(&here)));
        }
        for (group, items) in &area.groups {
            pen.y += 8;
            pen.boxed("group", 8, |pen| {
                pen.line("small", &group_title(*group), ROW_CHARACTERS);
                items.iter().for_each(|item| self.item(pen, item));
            });
        }
    }

    fn item(&self, pen: &mut Pen, item: &Item<'_>) {
        pen.y += 5;
        match item {
            Item::Gpu(index, _) => pen.boxed("gpu", 5, |pen| self.gpu(pen, item, *index)),
            Item::Usable(nic, plane) => pen.boxed(&nic_class(*plane), 5, |pen| self.nic(pen, nic, *plane)),
            Item::Rejected(_, ports) => {
                let (shape, text) =
                    if ports[0].reason.is_fault() { ("dead", "alarm") } else { ("rejected", "faded") };
                pen.boxed(shape, 5, |pen| rejected(pen, text, item, &ports[0]));
            }
        }
    }

    fn gpu(&self, pen: &mut Pen, item: &Item<'_>, index: usize) {
        let users: Vec<&RankPlan> = self.plan.ranks.iter().filter(|rank| rank.gpu == Some(index)).collect();
        let mut nics: Vec<String> = users.iter().flat_map(|rank| &rank.nics).map(Nic::name).collect();
        nics.sort();
        nics.dedup();
        let detail = if users.is_empty() {
            item.pci().map(|pci| pci.to_string()).unwrap_or_default()
        } else {
            format!("{} → {}", listed(&users.iter().map(|rank| rank.local_rank).collect()), join(nics, ", "))
        };
        pen.text("small", DETAIL_INDENT, &detail, 50);
        pen.line("bold", &item.name(), NAME_CHARACTERS);
    }

    fn nic(&self, pen: &mut Pen, nic: &Nic, plane: Option<u32>) {
        let is_this = |other: &Nic| other.id() == nic.id();
        let position = self.plan.loads.iter().position(|load| load.id() == nic.id());
        let (x, y) = (pen.x + pen.width - BAR_WIDTH as usize, pen.y + 4);
        for (class, fraction) in
            [("track", 1.0), ("load", position.map_or(0.0, |position| self.fullness[position]))]
        {
            pen.shapes += &format!(
                "<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"{:.0}\" height=\"10\"/>\n",
                fraction * BAR_WIDTH
            );
        }
        let facts = [
            plane.map(|plane| format!("plane {plane}")),
            Some(nic.kind.to_string()),
            nic.bandwidth_mbps.map(gbps),
            nic.gid_index.map(|index| format!("GID {index}")),
        ];
        pen.text("small", DETAIL_INDENT, &join(facts.iter().flatten(), ", "), 42);
        pen.line("bold", &nic.name(), NAME_CHARACTERS);

        let using = |far: bool| {
            ranks(self.plan, |rank| {
                rank.nics.iter().any(|own| is_this(own) && (own.locality == Locality::Remote) == far)
            })
        };
        let (near, far) = (using(false), using(true));
        if !near.is_empty() {
            pen.paragraph("small", &format!("serves {}", listed(&near)));
        } else if far.is_empty() {
            pen.paragraph("small", "idle");
        }
        if !far.is_empty() {
            pen.paragraph("far", &format!("serves {} from another socket", listed(&far)));
        }
    }
}

/// Neighbouring planes differ in colour.
fn nic_class(plane: Option<u32>) -> String {
    plane.map_or("nic".into(), |plane| format!("nic plane{}", plane % COLOURS))
}

/// A swatch for each plane, as far as their colours differ.
fn legend(page: &mut Pen, areas: &[Area<'_>]) {
    let items = areas.iter().flat_map(|area| area.groups.values().flatten());
    let planes = items.filter_map(|item| if let Item::Usable(_, plane) = item { *plane } else { None });
    let Some(last) = planes.max() else { return };
    for plane in 0..=last.min(COLOURS - 1) {
        let (class, indent) = (nic_class(Some(plane)), 130 * plane as usize);
        let (x, y) = (page.x + indent, page.y + 3);
        page.shapes += &format!("<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"12\" height=\"12\"/>\n");
        let numbers: Vec<u32> = (plane..=last).step_by(COLOURS as usize).collect();
        page.text("small", indent + 18, &numbered("plane", numbers.len(), join(&numbers, ", ")), 17);
    }
    page.y += LINE;
}

fn rejected(pen: &mut Pen, class: &str, item: &Item<'_>, port: &Rejection) {
    pen.text(&format!("small {class}"), DETAIL_INDENT, port.reason.code(), 40);
    pen.line(&format!("bold {class}"), &item.name(), NAME_CHARACTERS);
    pen.paragraph(&format!("small {class}"), &port.detail);
}

fn group_title(group: Group) -> String {
    let switch = group.switch.map_or("no PCIe switch".into(), |pci| format!("PCIe switch {pci}"));
    group.numa_node.map_or(switch.clone(), |id| format!("NUMA node {id}, {switch}"))
}

/// A set of ranks prints as a list of runs, as a set of CPUs does.
fn ranks(plan: &Plan, wanted: impl Fn(&RankPlan) -> bool) -> CpuSet {
    plan.ranks.iter().filter(|rank| wanted(rank)).map(|rank| rank.local_rank).collect()
}

fn listed(ranks: &CpuSet) -> String {
    numbered("rank", ranks.len(), ranks.to_string().replace(',', ", "))
}

impl Pen {
    /// Draws a box around whatever `content` draws.
    fn boxed(&mut self, class: &str, padding: usize, content: impl FnOnce(&mut Pen)) {
        let mut inner = Pen {
            shapes: String::new(),
            x: self.x + padding,
            y: self.y + padding,
            width: self.width - 2 * padding,
        };
        content(&mut inner);
        let (x, y, width, height) = (self.x, self.y, self.width, inner.y + padding - self.y);
        self.shapes += &format!(
            "<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"5\"/>\n"
        );
        self.shapes += &inner.shapes;
        self.y += height;
    }

    /// Text on the current line. What does not fit in `room` characters is kept as a tooltip.
    fn text(&mut self, class: &str, indent: usize, text: &str, room: usize) {
        let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let content = if text.chars().count() > room {
            let start: String = text.chars().take(room - 1).collect();
            format!("<title>{}</title>{}…", escape(text), escape(&start))
        } else {
            escape(text)
        };
        self.shapes += &format!(
            "<text class=\"{class}\" x=\"{}\" y=\"{}\">{content}</text>\n",
            self.x + indent,
            self.y + 13
        );
    }

    fn line(&mut self, class: &str, text: &str, room: usize) {
        self.text(class, 0, text, room);
        self.y += LINE;
    }

    fn paragraph(&mut self, class: &str, text: &str) {
        let room = ROW_CHARACTERS * self.width / 480;
        textwrap::wrap(text, room).iter().for_each(|line| self.line(class, line, room));
    }
}
