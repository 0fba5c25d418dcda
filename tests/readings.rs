//! Readings stay true: a call that only reads changes no later answer, and a shortage is no fact.
//!
//! The limit on descriptors is the whole process's, so these tests have one to themselves and take turns.

mod support;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Mutex;

use nicsel::{Context, ErrorKind, GpuId, Job, Placement};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use support::sysfs::{Dir, Tree};

const PORTS: usize = 4;
const RANKS: u32 = 8;

static TURN: Mutex<()> = Mutex::new(());

fn with_free_descriptors<T>(free: u64, call: impl FnOnce() -> T) -> T {
    let usual = getrlimit(Resource::Nofile);
    let lowest_free = File::open("/dev/null").unwrap().as_raw_fd() as u64;
    setrlimit(Resource::Nofile, Rlimit { current: Some(lowest_free + free), ..usual }).unwrap();
    let outcome = call();
    setrlimit(Resource::Nofile, usual).unwrap();
    outcome
}

/// Four RoCE ports named `0` to `3` on one socket, and a GPU.
struct Node {
    tree: Tree,
    ports: Vec<Dir>,
}

impl Node {
    fn new() -> Self {
        let tree = Tree::new(1, 1, 2);
        tree.slot(0x31, 0).gpu();
        let add = |port: usize| {
            tree.slot(0x11 + 2 * port as u8, 0).roce(
                &port.to_string(),
                100,
                &format!("eth{port}"),
                "10.0.0.1",
            )
        };
        let node = Self { ports: (0..PORTS).map(add).collect(), tree };
        (0..PORTS).for_each(|port| node.revive(port));
        node
    }

    fn revive(&self, port: usize) {
        let interface = format!("eth{port}");
        self.ports[port].up().gid_pair(0, "fe80::1", &interface).gid_pair(
            2,
            &format!("10.0.0.{}", port + 1),
            &interface,
        );
    }

    fn kill(&self, port: usize) {
        self.ports[port].down().slots(8);
    }
}

/// What each kind of request has the context read besides.
#[derive(Clone, Copy, Debug)]
enum Request {
    Plain,
    Destination,
    Gpu,
}

impl Request {
    const ALL: [Self; 3] = [Self::Plain, Self::Destination, Self::Gpu];

    fn job(self, rank: u32) -> Job {
        let mut job = Job::default();
        (job.local_rank, job.local_size) = (Some(rank), Some(RANKS));
        match self {
            Self::Plain => {}
            Self::Destination => job.destination = Some([10, 0, 0, 99].into()),
            Self::Gpu => job.placement = Placement::on_gpu(GpuId::Index(0)),
        }
        job
    }

    /// Each rank's device, or `-`. It checks that each has its port's own address.
    fn answers(self, context: &Context) -> String {
        let device = |rank| {
            let selection = context.select(&self.job(rank)).unwrap();
            let Some(nic) = selection.nics.first() else { return "-".to_owned() };
            assert_eq!(nic.gid_index, Some(3), "{selection:#?}");
            nic.device.to_string()
        };
        (0..RANKS).map(device).collect()
    }
}

#[test]
fn a_lazy_read_while_a_port_is_dead_does_not_rewrite_the_first_plan() {
    let _turn = TURN.lock();
    let node = Node::new();
    let context = node.tree.context("");
    assert_eq!(Request::Plain.answers(&context), "01230123");
    node.kill(0);
    context.refresh().unwrap();
    context.select(&Request::Destination.job(0)).unwrap();
    assert_eq!(Request::Plain.answers(&context), "11232123");
    node.revive(0);
    context.refresh().unwrap();
    assert_eq!(Request::ALL.map(|request| request.answers(&context)), ["01230123"; 3]);
}

#[test]
fn threads_that_read_more_and_refresh_get_the_same_answers() {
    let _turn = TURN.lock();
    let node = Node::new();
    let context = &node.tree.context("");
    std::thread::scope(|threads| {
        for request in Request::ALL {
            threads.spawn(move || {
                for _ in 0..10 {
                    assert_eq!(request.answers(context), "01230123");
                    context.refresh().unwrap();
                }
            });
        }
    });
}

#[test]
fn a_shortage_of_descriptors_is_an_error_and_changes_nothing() {
    let _turn = TURN.lock();
    let node = Node::new();
    let context = node.tree.context("");
    for free in [0, 1] {
        let errors = with_free_descriptors(free, || {
            [
                Context::new(context.config().clone()).err(),
                context.refresh().err(),
                context.select(&Request::Destination.job(0)).err(),
                context.machine().err(),
            ]
        });
        for error in errors.map(Option::unwrap) {
            assert_eq!(error.kind(), ErrorKind::Source);
            support::assert_has(&error.to_string(), &["Too many open files"]);
        }
    }
    assert_eq!(context.machine().unwrap().gpus.len(), 1);
    assert_eq!(Request::ALL.map(|request| request.answers(&context)), ["01230123"; 3]);
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Kill(usize),
    /// The port stays up, with its link-local GIDs.
    LoseAddress(usize),
    Revive(usize),
    Refresh,
    /// These go to one of two contexts, which must not differ for it. Each has so many descriptors.
    Read(Option<Request>, u64),
    StarvedRefresh(u64),
}

fn any_event() -> impl Strategy<Value = Event> {
    // Port 0 lives, so that some of the first plan is always left.
    let request = prop::option::of(prop::sample::select(&Request::ALL[..]));
    prop_oneof![
        2 => (1..PORTS).prop_map(Event::Kill),
        1 => (1..PORTS).prop_map(Event::LoseAddress),
        2 => (1..PORTS).prop_map(Event::Revive),
        3 => Just(Event::Refresh),
        3 => (request, prop::sample::select(vec![0, 1, 2, 64])).prop_map(|(request, free)| Event::Read(request, free)),
        1 => (0..2u64).prop_map(Event::StarvedRefresh),
    ]
}

fn play(events: &[Event]) {
    let node = Node::new();
    let (quiet, busy) = (node.tree.context(""), node.tree.context(""));
    let first = Request::Plain.answers(&quiet);
    let (mut before, mut alive, mut was_alive) = (first.clone(), [true; PORTS], [true; PORTS]);
    for &event in events {
        match event {
            Event::Kill(port) => {
                node.kill(port);
                alive[port] = false;
            }
            Event::LoseAddress(port) => {
                node.ports[port].without_address();
                alive[port] = false;
            }
            Event::Revive(port) => {
                node.revive(port);
                alive[port] = true;
            }
            Event::Read(Some(request), free) => {
                _ = with_free_descriptors(free, || busy.select(&request.job(0)))
            }
            Event::Read(None, free) => _ = with_free_descriptors(free, || busy.machine()),
            Event::StarvedRefresh(free) => assert!(with_free_descriptors(free, || busy.refresh()).is_err()),
            Event::Refresh => {
                quiet.refresh().unwrap();
                busy.refresh().unwrap();
                let after = Request::Plain.answers(&quiet);
                let is_alive = |device: u8| alive[usize::from(device - b'0')];
                let one_returned = (0..PORTS).any(|port| alive[port] && !was_alive[port]);
                for ((first, before), after) in first.bytes().zip(before.bytes()).zip(after.bytes()) {
                    assert!(is_alive(after));
                    assert!(after == first || !is_alive(first), "a rank is off its own port, which lives");
                    assert!(after == before || !is_alive(before) || one_returned, "a bystander moved");
                }
                (before, was_alive) = (after, alive);
            }
        }
        assert_eq!(Request::Plain.answers(&busy), before);
    }
    for request in Request::ALL {
        assert_eq!(request.answers(&busy), request.answers(&quiet), "{request:?}");
    }
}

#[test]
fn no_read_changes_a_later_answer_and_no_bystander_moves() {
    let _turn = TURN.lock();
    let config =
        Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(any_event(), 1..24), |events| {
        play(&events);
        Ok(())
    });
    outcome.unwrap();
}

/// A garbled slot shows whether it was read.
#[test]
fn a_mirror_reads_a_gid_table_no_further_than_it_needs() {
    let _turn = TURN.lock().unwrap();
    let node = Node::new();
    node.ports[0].slots(64).dir("gids").set("40", "garbled");
    node.revive(0);
    let has_read_it = |settings| {
        let selection = node.tree.context(settings).select(&Job::default()).unwrap();
        support::warnings(&selection).contains("garbled")
    };
    for policy in ["policy=ucx", "policy=nccl", "policy=tensorpipe"] {
        assert!(!has_read_it(policy), "{policy}");
    }
    assert!(has_read_it("policy=ucx UCX_IB_GID_INDEX=40"));
}
