//! One node's part in a run: packets to and from its peers, and then the records of all.

use std::collections::HashSet;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::datagram::{Route, Socket};
use super::directory::Run;
use super::{Header, Heard, Record, peers};

/// A path that loses every packet of one size in all of these rounds is broken.
const ROUNDS: usize = 4;
const BETWEEN_ROUNDS: Duration = Duration::from_millis(100);
/// The pause after each packet, and between two looks for packets. It keeps the receive queues from filling.
const PACE: Duration = Duration::from_millis(1);
/// How long a packet may be under way.
const FLIGHT: Duration = Duration::from_millis(300);
/// Each waits a second for an address that does not answer.
const MOST_RESOLVERS: usize = 64;
/// How long the nodes have to write their final records, once the run is closed.
const GRACE: Duration = Duration::from_secs(10);

pub struct Node<'a> {
    run: &'a Run,
    sockets: &'a [Socket<'a>],
    deadline: Instant,
    progress: &'a ProgressBar,
    arrived: Mutex<HashSet<Header>>,
    /// Tells the threads that send and receive to end.
    is_over: AtomicBool,
    /// For each rail.
    attempts: Mutex<Vec<Attempts>>,
}

/// What came of a rail's attempts to send.
#[derive(Clone, Default)]
struct Attempts {
    has_sent: bool,
    /// The last error that was this node's own.
    refusal: Option<String>,
}

/// How far the exchange with one peer is.
#[derive(Default)]
struct Peer<'scope> {
    slot: u32,
    /// Ends with whether all packets were sent.
    sender: Option<ScopedJoinHandle<'scope, bool>>,
    /// When this node learnt that the peer had sent all of its own.
    has_sent_at: Option<Instant>,
}

/// From one of this node's rails to one of a peer's, each by its position in its record.
struct Path<'a> {
    from: usize,
    to: usize,
    /// `None` until the peer's address has been resolved.
    route: Option<Route<'a>>,
}

impl<'a> Node<'a> {
    pub fn new(
        run: &'a Run,
        sockets: &'a [Socket<'a>],
        deadline: Instant,
        progress: &'a ProgressBar,
    ) -> Self {
        let attempts = vec![Attempts::default(); sockets.len()].into();
        Self {
            run,
            sockets,
            deadline,
            progress,
            arrived: Mutex::default(),
            is_over: AtomicBool::new(false),
            attempts,
        }
    }

    /// Gives the record in each slot.
    pub fn take_part(&self, mut record: Record) -> io::Result<Vec<Option<Record>>> {
        let (token, mut pulse) = (record.token, None);
        thread::scope(|scope| {
            scope.spawn(move || self.listen(token));
            let outcome = self.exchange(scope, &mut record, &mut pulse);
            self.is_over.store(true, Ordering::Relaxed);
            for (rail, attempts) in self.attempts.lock().unwrap().iter().enumerate() {
                if let Attempts { has_sent: false, refusal: Some(why) } = attempts {
                    record.withdraw_rail(rail, why.clone());
                }
            }
            record.finished = true;
            outcome.and_then(|()| self.gather(&record, &mut pulse))
        })
    }

    /// Waits a moment, and tells whether the run goes on. The first node whose time is up closes it for all.
    fn tick(&self, record: &Record, pulse: &mut Option<Vec<u8>>) -> io::Result<bool> {
        self.run.publish(record)?;
        if self.run.is_closed() {
            return Ok(false);
        }
        if Instant::now() > self.deadline {
            self.run.close()?;
            return Ok(false);
        }
        self.run.beat(pulse)?;
        self.progress.tick();
        self.run.pause();
        Ok(true)
    }

    fn exchange<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        record: &mut Record,
        pulse: &mut Option<Vec<u8>>,
    ) -> io::Result<()> {
        let slots = peers(self.run.slot, self.run.nodes);
        let mut peers: Vec<Peer<'_>> =
            slots.into_iter().map(|slot| Peer { slot, ..Peer::default() }).collect();
        self.progress.set_message("peers");
        self.progress.set_length(peers.len() as u64);
        while record.sent_to.len().min(record.heard.len()) < peers.len() && self.tick(record, pulse)? {
            for peer in &mut peers {
                self.advance(scope, peer, record);
            }
            self.progress.set_position(record.heard.len() as u64);
        }
        Ok(())
    }

    fn advance<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        peer: &mut Peer<'scope>,
        record: &mut Record,
    ) {
        if let Some(sender) = peer.sender.take_if(|sender| sender.is_finished())
            && sender.join().is_ok_and(|has_sent_all| has_sent_all)
        {
            record.sent_to.push(peer.slot);
        }
        let has_begun = peer.sender.is_some() || record.sent_to.contains(&peer.slot);
        if (!has_begun || peer.has_sent_at.is_none())
            && let Some(theirs) = self.run.read(peer.slot)
        {
            if theirs.sent_to.contains(&self.run.slot) {
                peer.has_sent_at.get_or_insert_with(Instant::now);
            }
            if !has_begun {
                peer.sender = Some(scope.spawn(move || self.send_to(&theirs)));
            }
        }
        let is_noted = record.heard.iter().any(|heard| heard.from == peer.slot);
        if !is_noted && peer.has_sent_at.is_some_and(|time| time.elapsed() > FLIGHT) {
            record.heard.push(self.heard_from(peer.slot, record.token));
        }
    }

    fn listen(&self, token: u64) {
        while !self.is_over.load(Ordering::Relaxed) {
            self.collect(token);
            thread::sleep(PACE);
        }
    }

    fn collect(&self, token: u64) {
        let mut arrived = self.arrived.lock().unwrap();
        for (rail, socket) in (0..).zip(self.sockets) {
            socket.receive(|packet| arrived.extend(Header::of(packet, token, rail)));
        }
    }

    fn heard_from(&self, slot: u32, token: u64) -> Heard {
        // On a busy node the listener may not have run for a while.
        self.collect(token);
        let none = vec![0; self.sockets.len()];
        let mut heard = Heard { from: slot, small: none.clone(), full: none };
        for header in self.arrived.lock().unwrap().iter().filter(|header| header.from_slot == slot) {
            let table = if header.is_full() { &mut heard.full } else { &mut heard.small };
            table[usize::from(header.to_rail)] |= 1u64.unbounded_shl(header.from_rail.into());
        }
        heard
    }

    /// From each rail to each of the peer's. Tells whether it got to the end.
    fn send_to(&self, peer: &Record) -> bool {
        let mut paths = Vec::new();
        for from in 0..self.sockets.len() {
            paths.extend((0..peer.rails.len()).map(|to| Path { from, to, route: None }));
        }
        for _ in 0..ROUNDS {
            self.resolve(&mut paths, peer);
            for path in &paths {
                if self.is_over.load(Ordering::Relaxed) {
                    return false;
                }
                self.send_both_sizes(path, peer);
            }
            thread::sleep(BETWEEN_ROUNDS);
        }
        true
    }

    /// Tries once to find each route that is lacking.
    fn resolve(&self, paths: &mut [Path<'a>], peer: &Record) {
        let mut unresolved: Vec<&mut Path<'_>> =
            paths.iter_mut().filter(|path| path.route.is_none()).collect();
        for batch in unresolved.chunks_mut(MOST_RESOLVERS) {
            if self.is_over.load(Ordering::Relaxed) {
                return;
            }
            thread::scope(|scope| {
                for path in batch {
                    let (socket, endpoint) = (&self.sockets[path.from], peer.rails[path.to].endpoint);
                    scope.spawn(move || {
                        path.route =
                            socket.route_to(endpoint).map_err(|error| self.note(path.from, &error)).ok()
                    });
                }
            });
        }
    }

    fn send_both_sizes(&self, path: &Path<'_>, peer: &Record) {
        let Some(route) = &path.route else { return };
        let full = self.sockets[path.from].endpoint().mtu.min(peer.rails[path.to].endpoint.mtu);
        for length in [Header::BYTES as u16, full as u16] {
            let header = Header {
                token: peer.token,
                from_slot: self.run.slot,
                from_rail: path.from as u8,
                to_rail: path.to as u8,
                length,
            };
            match route.send(&header.packet()) {
                Ok(()) => self.attempts.lock().unwrap()[path.from].has_sent = true,
                Err(error) => self.note(path.from, &error),
            }
            thread::sleep(PACE);
        }
    }

    /// Only silence or a missing route says anything about the fabric.
    fn note(&self, rail: usize, error: &io::Error) {
        use io::ErrorKind::{HostUnreachable, NetworkUnreachable, TimedOut};
        if !matches!(error.kind(), TimedOut | HostUnreachable | NetworkUnreachable) {
            self.attempts.lock().unwrap()[rail].refusal = Some(error.to_string());
        }
    }

    /// Waits for one node after the other, so that a finished record is read once.
    fn gather(&self, own: &Record, pulse: &mut Option<Vec<u8>>) -> io::Result<Vec<Option<Record>>> {
        self.run.publish(own)?;
        self.progress.set_message("nodes");
        self.progress.set_length(self.run.nodes.into());
        let mut records = Vec::new();
        let mut last_call = None;
        for slot in 0..self.run.nodes {
            self.progress.set_position(slot.into());
            let record = loop {
                let record = self.run.read(slot);
                if record.as_ref().is_some_and(|record| record.finished) {
                    break record;
                }
                if let Some(time) = last_call {
                    if record.is_none() || Instant::now() >= time {
                        break record;
                    }
                    self.run.pause();
                } else if !self.tick(own, pulse)? {
                    last_call = Some(Instant::now() + GRACE);
                }
            };
            records.push(record);
        }
        self.run.close()?;
        Ok(records)
    }
}
