<system version="1">
  <!-- Constructed: two NUMA nodes with a NIC each, and a GPU on the second NIC's switch. -->
  <cpu numaid="0" affinity="0000000f">
    <pci busid="0000:01:00.0" class="0x020700" link_speed="16.0 GT/s PCIe" link_width="16">
      <nic><net name="mlx5_0" port="1" speed="200000"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="000000f0">
    <pci busid="0000:81:00.0" class="0x060400">
      <pci busid="0000:83:00.0" class="0x030200" vendor="0x10de" device="0x2330"><gpu dev="0"/></pci>
      <pci busid="0000:84:00.0" class="0x020700" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_1" port="1" speed="200000"/></nic>
      </pci>
    </pci>
  </cpu>
</system>
