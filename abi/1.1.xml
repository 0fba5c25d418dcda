<abi-corpus version='2.1' soname='libnicsel.so.1'>
  <elf-function-symbols>
    <elf-symbol name='nicsel_config_add_port' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_free' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_ignore' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_new' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_set' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_set_default' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_set_environment' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_set_log' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_config_set_topology' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_context_free' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_context_new' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_context_refresh' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_cq_error_classify' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_fi_version_choose' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_last_error' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_prefix_init' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_readerr_normalize' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_record_export' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_record_pair' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_select' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_select_all' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_select_fi_info' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_select_ibv_device' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_explanation' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_free' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_nic' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_nic_count' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_rank' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_variable' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_verdict' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_selection_warning' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_steer' version='NICSEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_version' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nicsel_wc_status_classify' version='NICSEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='witness.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='nicsel_gid_info' size-in-bits='256' is-struct='yes' visibility='default' id='b56a2115'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='gid' type-id='fa9986a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='index' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='roce_version' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='netdev' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_nic' size-in-bits='1024' is-struct='yes' visibility='default' id='2a67a6c6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='port' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ibv_device' type-id='e658b277' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='fi_info' type-id='e2613765' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='gid_index' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='roce_version' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='gid' type-id='fa9986a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='pkey_index' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='lid_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='kind' type-id='255f843d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='locality' type-id='5b58b006' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='numa_node' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='bandwidth_mbps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='mtu_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='pci_address' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='netdev' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='plane' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='preference' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='node_index' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='992'>
        <var-decl name='local_rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_pair' size-in-bits='128' is-struct='yes' visibility='default' id='5ea64cdc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rail' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='peer_rail' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bandwidth_mbps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='path' type-id='8c34a860' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_port_info' size-in-bits='512' is-struct='yes' visibility='default' id='9c5f07b8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pci_address' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='netdev' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='gids' type-id='1477c3d4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='gid_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='port' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='state' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='bandwidth_mbps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='numa_node' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_prefix' size-in-bits='576' is-struct='yes' visibility='default' id='b42f4884'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='payload_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='send_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='send_overhead' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='recv_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='recv_overhead' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='completion_overhead' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='max_payload' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='max_inject_payload' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_rank' size-in-bits='384' is-struct='yes' visibility='default' id='8a502646'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='local_rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='local_size' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='gpu_index' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu_pci_address' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='launcher' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_request' size-in-bits='576' is-struct='yes' visibility='default' id='38c30599'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='local_rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='local_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='package_rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='accelerator_rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rails' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='gpu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='peer_cpus' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='peer_gpus' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='destination' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_variable' size-in-bits='192' is-struct='yes' visibility='default' id='c4ed4368'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_verdict' size-in-bits='256' is-struct='yes' visibility='default' id='6a362ab1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='port' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nicsel_warning' size-in-bits='192' is-struct='yes' visibility='default' id='bdc90014'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='code' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='nicsel_fault' type-id='3ff5601b' id='5481e751'/>
    <typedef-decl name='nicsel_kind' type-id='3ff5601b' id='255f843d'/>
    <typedef-decl name='nicsel_locality' type-id='3ff5601b' id='5b58b006'/>
    <typedef-decl name='nicsel_log_fn' type-id='03e976a4' id='1f974c7c'/>
    <typedef-decl name='nicsel_log_level' type-id='3ff5601b' id='5c17f4ee'/>
    <typedef-decl name='nicsel_path' type-id='3ff5601b' id='8c34a860'/>
    <typedef-decl name='nicsel_status' type-id='3ff5601b' id='59038cc1'/>
    <typedef-decl name='ptrdiff_t' type-id='95e97e5f' id='fc84bffe'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eec' id='848d0938'/>
    </array-type-def>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='26a90f95' const='yes' id='57de658a'/>
    <pointer-type-def type-id='57de658a' size-in-bits='64' id='f319fae0'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <qualified-type-def type-id='6a84d976' const='yes' id='0f5d6c29'/>
    <pointer-type-def type-id='0f5d6c29' size-in-bits='64' id='331108b9'/>
    <qualified-type-def type-id='61471cb5' const='yes' id='a70aef4e'/>
    <pointer-type-def type-id='a70aef4e' size-in-bits='64' id='5a36da6c'/>
    <qualified-type-def type-id='9d580de6' const='yes' id='7dfedfc5'/>
    <pointer-type-def type-id='7dfedfc5' size-in-bits='64' id='473a853d'/>
    <qualified-type-def type-id='1aaa9bbb' const='yes' id='e42dd0ee'/>
    <pointer-type-def type-id='e42dd0ee' size-in-bits='64' id='f81fa48c'/>
    <qualified-type-def type-id='b56a2115' const='yes' id='6db7e176'/>
    <pointer-type-def type-id='6db7e176' size-in-bits='64' id='1477c3d4'/>
    <qualified-type-def type-id='2a67a6c6' const='yes' id='b666d21f'/>
    <pointer-type-def type-id='b666d21f' size-in-bits='64' id='58dce96f'/>
    <qualified-type-def type-id='9c5f07b8' const='yes' id='3422495d'/>
    <pointer-type-def type-id='3422495d' size-in-bits='64' id='88f9a655'/>
    <qualified-type-def type-id='8a502646' const='yes' id='d18855e5'/>
    <pointer-type-def type-id='d18855e5' size-in-bits='64' id='a89f14dd'/>
    <qualified-type-def type-id='38c30599' const='yes' id='ca003638'/>
    <pointer-type-def type-id='ca003638' size-in-bits='64' id='10551e56'/>
    <qualified-type-def type-id='da23c006' const='yes' id='8b46eda3'/>
    <pointer-type-def type-id='8b46eda3' size-in-bits='64' id='c9a7eeab'/>
    <qualified-type-def type-id='c4ed4368' const='yes' id='bbd45f9b'/>
    <pointer-type-def type-id='bbd45f9b' size-in-bits='64' id='6052a3a3'/>
    <qualified-type-def type-id='6a362ab1' const='yes' id='a53898a0'/>
    <pointer-type-def type-id='a53898a0' size-in-bits='64' id='a218213e'/>
    <qualified-type-def type-id='bdc90014' const='yes' id='31f45e01'/>
    <pointer-type-def type-id='31f45e01' size-in-bits='64' id='ceb03db1'/>
    <pointer-type-def type-id='61471cb5' size-in-bits='64' id='e2613765'/>
    <pointer-type-def type-id='e2613765' size-in-bits='64' id='ae0a115d'/>
    <pointer-type-def type-id='a91fc35f' size-in-bits='64' id='e658b277'/>
    <qualified-type-def type-id='e658b277' const='yes' id='97f81f24'/>
    <pointer-type-def type-id='97f81f24' size-in-bits='64' id='4998e30a'/>
    <pointer-type-def type-id='9d580de6' size-in-bits='64' id='c1f7efdc'/>
    <pointer-type-def type-id='c1f7efdc' size-in-bits='64' id='4f4ec042'/>
    <pointer-type-def type-id='1aaa9bbb' size-in-bits='64' id='c79dc90b'/>
    <pointer-type-def type-id='c79dc90b' size-in-bits='64' id='5e639ef3'/>
    <pointer-type-def type-id='5ea64cdc' size-in-bits='64' id='989050da'/>
    <pointer-type-def type-id='b42f4884' size-in-bits='64' id='04b40ab2'/>
    <pointer-type-def type-id='da23c006' size-in-bits='64' id='1f192cbc'/>
    <pointer-type-def type-id='1f192cbc' size-in-bits='64' id='8aa13022'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='60d93f92' size-in-bits='64' id='03e976a4'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='fi_cq_err_entry' is-struct='yes' visibility='default' is-declaration-only='yes' id='6a84d976'/>
    <class-decl name='fi_info' is-struct='yes' visibility='default' is-declaration-only='yes' id='61471cb5'/>
    <class-decl name='ibv_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='a91fc35f'/>
    <class-decl name='nicsel_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='9d580de6'/>
    <class-decl name='nicsel_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='1aaa9bbb'/>
    <class-decl name='nicsel_selection' is-struct='yes' visibility='default' is-declaration-only='yes' id='da23c006'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='nicsel_last_error' mangled-name='nicsel_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_last_error@@NICSEL_1.0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='nicsel_version' mangled-name='nicsel_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_version@@NICSEL_1.0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='nicsel_select' mangled-name='nicsel_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_select@@NICSEL_1.0'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='10551e56' name='request'/>
      <parameter type-id='8aa13022' name='selection'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_select_ibv_device' mangled-name='nicsel_select_ibv_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_select_ibv_device@@NICSEL_1.0'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='10551e56' name='request'/>
      <parameter type-id='4998e30a' name='list'/>
      <parameter type-id='8aa13022' name='selection'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_select_fi_info' mangled-name='nicsel_select_fi_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_select_fi_info@@NICSEL_1.0'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='10551e56' name='request'/>
      <parameter type-id='e2613765' name='list'/>
      <parameter type-id='8f92235e' name='fi_version'/>
      <parameter type-id='ae0a115d' name='entry'/>
      <parameter type-id='8aa13022' name='selection'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_select_all' mangled-name='nicsel_select_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_select_all@@NICSEL_1.1'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='10551e56' name='request'/>
      <parameter type-id='8aa13022' name='selection'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_steer' mangled-name='nicsel_steer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_steer@@NICSEL_1.1'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='10551e56' name='request'/>
      <parameter type-id='8aa13022' name='selection'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_selection_nic_count' mangled-name='nicsel_selection_nic_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_nic_count@@NICSEL_1.0'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='nicsel_selection_nic' mangled-name='nicsel_selection_nic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_nic@@NICSEL_1.0'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='58dce96f'/>
    </function-decl>
    <function-decl name='nicsel_selection_verdict' mangled-name='nicsel_selection_verdict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_verdict@@NICSEL_1.0'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='a218213e'/>
    </function-decl>
    <function-decl name='nicsel_selection_warning' mangled-name='nicsel_selection_warning' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_warning@@NICSEL_1.0'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='ceb03db1'/>
    </function-decl>
    <function-decl name='nicsel_selection_variable' mangled-name='nicsel_selection_variable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_variable@@NICSEL_1.1'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='6052a3a3'/>
    </function-decl>
    <function-decl name='nicsel_selection_rank' mangled-name='nicsel_selection_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_rank@@NICSEL_1.1'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <return type-id='a89f14dd'/>
    </function-decl>
    <function-decl name='nicsel_selection_explanation' mangled-name='nicsel_selection_explanation' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_explanation@@NICSEL_1.0'>
      <parameter type-id='c9a7eeab' name='selection'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='nicsel_selection_free' mangled-name='nicsel_selection_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_selection_free@@NICSEL_1.0'>
      <parameter type-id='1f192cbc' name='selection'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nicsel_config_new' mangled-name='nicsel_config_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_new@@NICSEL_1.0'>
      <parameter type-id='4f4ec042' name='config'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_set' mangled-name='nicsel_config_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_set@@NICSEL_1.0'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='80f4b756' name='value'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_set_default' mangled-name='nicsel_config_set_default' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_set_default@@NICSEL_1.1'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='80f4b756' name='value'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_ignore' mangled-name='nicsel_config_ignore' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_ignore@@NICSEL_1.1'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='8f92235e' name='what'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_set_environment' mangled-name='nicsel_config_set_environment' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_set_environment@@NICSEL_1.1'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='f319fae0' name='environment'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_set_topology' mangled-name='nicsel_config_set_topology' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_set_topology@@NICSEL_1.0'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='b59d7dce' name='length'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_set_log' mangled-name='nicsel_config_set_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_set_log@@NICSEL_1.0'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='1f974c7c' name='callback'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_config_free' mangled-name='nicsel_config_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_free@@NICSEL_1.0'>
      <parameter type-id='c1f7efdc' name='config'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nicsel_context_new' mangled-name='nicsel_context_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_context_new@@NICSEL_1.0'>
      <parameter type-id='473a853d' name='config'/>
      <parameter type-id='5e639ef3' name='context'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_context_refresh' mangled-name='nicsel_context_refresh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_context_refresh@@NICSEL_1.0'>
      <parameter type-id='c79dc90b' name='context'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_context_free' mangled-name='nicsel_context_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_context_free@@NICSEL_1.0'>
      <parameter type-id='c79dc90b' name='context'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nicsel_config_add_port' mangled-name='nicsel_config_add_port' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_config_add_port@@NICSEL_1.0'>
      <parameter type-id='c1f7efdc' name='config'/>
      <parameter type-id='88f9a655' name='port'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_record_export' mangled-name='nicsel_record_export' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_record_export@@NICSEL_1.1'>
      <parameter type-id='f81fa48c' name='context'/>
      <parameter type-id='c9a7eeab' name='selection'/>
      <parameter type-id='eaa32e2f' name='record'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='78c01427' name='size'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_record_pair' mangled-name='nicsel_record_pair' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_record_pair@@NICSEL_1.1'>
      <parameter type-id='eaa32e2f' name='ours'/>
      <parameter type-id='b59d7dce' name='ours_size'/>
      <parameter type-id='eaa32e2f' name='theirs'/>
      <parameter type-id='b59d7dce' name='theirs_size'/>
      <parameter type-id='989050da' name='pairs'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_readerr_normalize' mangled-name='nicsel_readerr_normalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_readerr_normalize@@NICSEL_1.0'>
      <parameter type-id='fc84bffe' name='result'/>
      <return type-id='fc84bffe'/>
    </function-decl>
    <function-decl name='nicsel_cq_error_classify' mangled-name='nicsel_cq_error_classify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_cq_error_classify@@NICSEL_1.0'>
      <parameter type-id='80f4b756' name='provider'/>
      <parameter type-id='331108b9' name='entry'/>
      <parameter type-id='7d3cd834' name='cause'/>
      <return type-id='5481e751'/>
    </function-decl>
    <function-decl name='nicsel_wc_status_classify' mangled-name='nicsel_wc_status_classify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_wc_status_classify@@NICSEL_1.0'>
      <parameter type-id='95e97e5e' name='status'/>
      <parameter type-id='7d3cd834' name='cause'/>
      <return type-id='5481e751'/>
    </function-decl>
    <function-decl name='nicsel_fi_version_choose' mangled-name='nicsel_fi_version_choose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_fi_version_choose@@NICSEL_1.0'>
      <parameter type-id='8f92235e' name='compiled_version'/>
      <parameter type-id='8f92235e' name='fi_version'/>
      <parameter type-id='90421557' name='api_version'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-decl name='nicsel_prefix_init' mangled-name='nicsel_prefix_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nicsel_prefix_init@@NICSEL_1.0'>
      <parameter type-id='5a36da6c' name='info'/>
      <parameter type-id='8f92235e' name='fi_version'/>
      <parameter type-id='04b40ab2' name='prefix'/>
      <return type-id='59038cc1'/>
    </function-decl>
    <function-type size-in-bits='64' id='60d93f92'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='5c17f4ee'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
