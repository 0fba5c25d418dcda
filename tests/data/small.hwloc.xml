<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <!-- Constructed: two sockets with a NIC each, and a GPU beside the second NIC. -->
  <object type="Machine" os_index="0" cpuset="0x000000ff">
    <info name="HostName" value="small"/>
    <object type="Package" os_index="0" cpuset="0x0000000f">
      <object type="NUMANode" os_index="0" cpuset="0x0000000f"/>
      <object type="Core" os_index="0" cpuset="0x00000003"/>
      <object type="Core" os_index="1" cpuset="0x0000000c"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-01]">
        <object type="PCIDev" pci_busid="0000:00:05.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
          <object type="OSDev" name="mlx5_0" osdev_type="3">
            <info name="Port1State" value="4"/>
            <info name="Port1LID" value="0x7"/>
            <info name="Port1GID0" value="fe80:0000:0000:0000:0200:5eff:fe00:5300"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x000000f0">
      <object type="NUMANode" os_index="1" cpuset="0x000000f0"/>
      <object type="NUMANode" os_index="2" cpuset="0x0"/>
      <object type="Core" os_index="0" cpuset="0x00000030"/>
      <object type="Core" os_index="1" cpuset="0x000000c0"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[80-82]">
        <object type="Bridge" bridge_type="1-1" pci_busid="0000:80:01.0">
          <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
            <object type="OSDev" name="ib1" osdev_type="2">
              <info name="Port" value="1"/>
            </object>
            <object type="OSDev" name="mlx5_1" osdev_type="3"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:80:02.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
      </object>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="2" kind="5" indexing="os">
    <indexes length="4">0 1 </indexes>
    <u64values length="12">10 21 21 10 </u64values>
  </distances2>
</topology>
