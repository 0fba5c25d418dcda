use nicsel::Settings;

use super::*;

/// `settings` are `name=value`, apart by blanks.
fn session(settings: &str) -> Session {
    let mut all = Settings::new();
    for (name, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
        all.set(name, value).unwrap();
    }
    Session::new(&all, String::new()).unwrap()
}

fn arrange(session: &Session, setting: ModeSetting, list: Offer) -> Vec<usize> {
    Steering { session, setting, client: Client::Program, environment: &|_| None }.arrange(&list).unwrap()
}

fn devices(numbers: impl IntoIterator<Item = usize>) -> Offer {
    Offer::Devices(numbers.into_iter().map(|number| format!("mlx5_{number}").into()).collect())
}

fn entry(provider: &str, domain: &str, address: &str) -> Entry {
    let mut entry = Entry::default();
    (entry.provider, entry.domain, entry.address) = (provider.into(), domain.into(), address.parse().ok());
    entry.device = if provider == "shm" { "" } else { domain.trim_end_matches("-dgram") }.into();
    entry
}

const PIN: ModeSetting = ModeSetting::Forced(Mode::Pin);
const FILTER: ModeSetting = ModeSetting::Forced(Mode::Filter);

#[test]
fn a_share_is_the_nics_divided_by_the_ranks_or_the_rails() {
    let count =
        |settings| arrange(&session(&format!("example=gpu-node {settings}")), PIN, devices(0..9)).len();
    assert_eq!(count("local-rank=0 local-size=1"), 7);
    assert_eq!(count("local-rank=1 local-size=2"), 3);
    assert_eq!(count("local-rank=1 local-size=16"), 1);
    assert_eq!(count("local-rank=1"), 1);
    assert_eq!(count("local-rank=1 local-size=16 rails=2"), 2);
}

#[test]
fn a_share_starts_with_its_nearest_nic() {
    let session = session("example=gpu-node local-rank=0 local-size=1 cpus=40");
    assert_eq!(arrange(&session, PIN, devices(0..9)), [4, 5, 6, 7, 1, 2, 3]);
}

#[test]
fn filter_keeps_other_fabrics_but_obeys_the_lists() {
    let session = session("example=gpu-node gpu=5 exclude=mlx5_2");
    assert_eq!(arrange(&session, FILTER, devices(0..9)), [5, 1, 3, 4, 6, 7, 8]);
}

#[test]
fn by_default_every_head_stays_in_the_first_subnet() {
    for rank in 0..16 {
        let session = session(&format!("example=two-planes local-rank={rank} local-size=16"));
        let order = arrange(&session, ModeSetting::Default, devices(0..16));
        assert_eq!((order.len(), order[0] % 2), (16, 0), "rank {rank}");
    }
}

#[test]
fn a_later_list_gives_the_same_nic_though_it_offers_fewer() {
    let settings = "example=gpu-node local-rank=4 local-size=7";
    let fewer =
        || Offer::Entries((4..8).map(|number| entry("verbs", &format!("mlx5_{number}"), "")).collect());
    let seasoned = session(settings);
    assert_eq!(arrange(&seasoned, PIN, devices(0..9)), [5]);
    assert_eq!(arrange(&seasoned, PIN, fewer()), [1]);
    assert_ne!(arrange(&session(settings), PIN, fewer()), [1]);
}

#[test]
fn a_list_of_one_nic_is_served_and_forgotten() {
    let session = session("example=gpu-node gpu=5");
    assert_eq!(arrange(&session, PIN, devices([2])), [0]);
    assert_eq!(arrange(&session, PIN, devices(0..9)), [5]);
    assert_eq!(arrange(&session, PIN, devices([2])), [0]);
}

#[test]
fn each_provider_is_steered_in_its_own_slots_and_shm_is_left_alone() {
    let list = Offer::Entries(vec![
        entry("verbs;ofi_rxm", "mlx5_0", "192.0.2.10"),
        entry("verbs;ofi_rxm", "mlx5_1", "192.0.2.11"),
        entry("verbs;ofi_rxm", "mlx5_5", "192.0.2.15"),
        entry("verbs;ofi_rxm", "mlx5_5", "192.0.2.115"),
        entry("shm", "shm", ""),
        entry("verbs;ofi_rxd", "mlx5_1-dgram", ""),
        entry("verbs;ofi_rxd", "mlx5_5-dgram", ""),
    ]);
    let session = session("example=gpu-node gpu=5 include=mlx5_*");
    assert_eq!(arrange(&session, PIN, list.clone()), [2, 4, 6]);
    assert_eq!(arrange(&session, FILTER, list), [2, 3, 1, 4, 6, 5]);
}

#[test]
fn entries_unlike_an_excluded_head_are_not_lost() {
    let session = session("example=gpu-node local-rank=0 local-size=2 exclude=mlx5_1");
    let steering =
        Steering { session: &session, setting: PIN, client: Client::Program, environment: &|_| None };
    let entries = [entry("verbs", "mlx5_1", ""), entry("verbs;ofi_rxm", "mlx5_2", "")];
    assert_eq!(steering.arrange_rivals("fi_getinfo", &entries).unwrap(), [1]);
}
