holdfast_program(etcd_leases leases.c ../conformance/fixture.c)
target_include_directories(etcd_leases PRIVATE ../conformance)
target_link_libraries(etcd_leases PRIVATE test_main)
