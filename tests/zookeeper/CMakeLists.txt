holdfast_program(zookeeper_guest guest.c crowd.c)
target_link_libraries(zookeeper_guest PRIVATE test_main)
holdfast_program(zookeeper_locker locker.c)
holdfast_program(zookeeper_shutdown shutdown.c)
