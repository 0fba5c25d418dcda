"""`import nicsel`, from an installed wheel."""

import json
import os
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import nicsel


def command(*arguments):
    return json.loads(subprocess.run(["nicsel", *arguments, "--json"], capture_output=True, check=True).stdout)


class Package(unittest.TestCase):
    def test_select_gives_the_fields_of_the_json(self):
        nics = nicsel.select(example="gpu-node", gpu=5, rails=2, exclude=["mlx5_1", "mlx5_2"], probe=False, cpus=None)
        flags = ["--example=gpu-node", "--gpu=5", "--rails=2", "--exclude=mlx5_1,mlx5_2"]
        self.assertEqual(nics, command("select", *flags)["nics"])
        self.assertEqual(list(nics[0]), list(nicsel.Nic.__annotations__))

    def test_environment_gives_the_commands_variables(self):
        variables = nicsel.environment(example="dgx-storage", local_rank=2, local_size=8)
        flags = ["--example=dgx-storage", "--local-rank=2", "--local-size=8"]
        self.assertEqual(variables, command("env", *flags)["variables"])
        self.assertTrue(variables["UCX_NET_DEVICES"].startswith("mlx5_4:1,"))

    @mock.patch.dict(os.environ, NCCL_IB_HCA="mlx5_3")
    def test_steer_keeps_the_users_variables_and_replaces_its_own(self):
        nicsel.steer(example="dgx-storage", gpu=0)
        self.assertEqual(os.environ["FI_VERBS_DEVICE_NAME"], "mlx5_0")
        nicsel.steer(example="dgx-storage", gpu="none")
        self.assertNotIn("FI_VERBS_DEVICE_NAME", os.environ)
        self.assertEqual(os.environ["NCCL_IB_HCA"], "mlx5_3")

    def test_any_collection_is_a_list_and_planes_are_a_list_of_lists(self):
        nics = nicsel.select(example="gpu-node", gpu="none", cpus=range(4), exclude={"mlx5_1"})
        self.assertEqual(
            nics, command("select", "--example=gpu-node", "--gpu=none", "--cpus=0-3", "--exclude=mlx5_1")["nics"]
        )
        for planes in ["mlx5_0", "mlx5_2"], [["mlx5_0"], ["mlx5_2"]]:
            nics = nicsel.select(example="two-planes", include="mlx5_0,mlx5_2", planes=planes, rails="all")
            self.assertEqual([nic["plane"] for nic in nics], [0, 1])

    @mock.patch.dict(os.environ)
    def test_environment_warns_of_what_it_cannot_unset(self):
        nicsel.steer(example="dgx-storage", gpu=0)
        with self.assertWarnsRegex(nicsel.SelectionWarning, "FI_VERBS_DEVICE_NAME.*steer"):
            nicsel.environment(example="dgx-storage", gpu="none")

    @mock.patch.dict(os.environ, NCCL_IB_HCA="mlx4_0")
    def test_steer_warns_of_a_setting_that_will_break_the_job(self):
        with self.assertWarnsRegex(nicsel.SelectionWarning, "NCCL falls back to TCP"):
            nicsel.steer(example="dgx-storage")

    def test_a_bad_setting_is_named(self):
        for name, value in ("spread", "sockets"), ("rail", 2), ("include", "a\0b"), ("rails", 1.5):
            with self.assertRaisesRegex(nicsel.SettingError, name):
                nicsel.select(example="gpu-node", **{name: value})
        with self.assertRaisesRegex(nicsel.Error, "absent.json"):
            nicsel.environment(from_=Path("absent.json"))

    def test_without_a_nic_select_raises_and_environment_warns(self):
        with self.assertRaisesRegex(nicsel.NoNicError, "the port is DOWN"):
            nicsel.select(example="gpu-node", include="mlx5_0")
        with self.assertWarnsRegex(nicsel.SelectionWarning, "the port is DOWN"):
            self.assertEqual(nicsel.environment(example="gpu-node", include="mlx5_0"), {})


if __name__ == "__main__":
    unittest.main()
