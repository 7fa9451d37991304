# The tarball and the Debian package, which `make package` leaves in build/dist.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME runnel-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_BINARY_DIR}/dist)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)

# dpkg would overwrite a libtensorflow that was unpacked by hand. So the package does not hold the
# links that have its names: its scripts add and remove them.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL runnel)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(debian ${PROJECT_SOURCE_DIR}/cmake/debian)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/postinst ${debian}/prerm ${debian}/triggers)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Runnel project")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The runnel command, the C++ library and a C library with libtensorflow's ABI.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

include(CPack)
