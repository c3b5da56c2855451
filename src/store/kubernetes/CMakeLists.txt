if(NOT "kubernetes" IN_LIST HOLDFAST_STORES)
  return()
endif()

pkg_check_modules(HOLDFAST_KUBERNETES QUIET IMPORTED_TARGET libcurl>=7.68 jansson>=2.13 libcrypto)
if(NOT HOLDFAST_KUBERNETES_FOUND)
  holdfast_left_out("the Kubernetes store" "libcurl4-openssl-dev, libjansson-dev and libssl-dev")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
holdfast_module(kubernetes SYMBOL hfi_driver_kubernetes SOURCES ${sources}
  LIBRARIES PkgConfig::HOLDFAST_KUBERNETES)
