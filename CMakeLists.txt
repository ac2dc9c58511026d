# The development build: C++ tests, sanitizers, clang-tidy's database and the bare-engine benchmarks.
# Run it through `node scripts/cmake.mjs`, after `npm run setup`.
cmake_minimum_required(VERSION 3.20)
project(mjgym CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(MJGYM_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

# Sets `name` to a group of the list that binding.gyp reads too.
function(source_group_of name group)
  execute_process(COMMAND node scripts/setup/sources.mjs ${group} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" items "${lines}")
  set(${name} ${items} PARENT_SCOPE)
endfunction()

source_group_of(engines engines)
source_group_of(flags flags)
source_group_of(raster_sources raster)
source_group_of(engine_sources engine)
source_group_of(addon_sources addon)
source_group_of(zenoh_sources zenoh)

include_directories(native)
add_compile_options(${flags} -Wall -Wextra -Wno-psabi -Wno-missing-field-initializers)
if(MJGYM_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${MJGYM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # MuJoCo's headers take this macro to mean that its library is instrumented too.
  add_compile_options(-U__SANITIZE_ADDRESS__)
  add_link_options(-fsanitize=${MJGYM_SANITIZE})
endif()
find_package(Threads REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(set avx2 avx512)
    source_group_of(sources raster-${set})
    source_group_of(set_flags flags-${set})
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${set_flags}")
    list(APPEND raster_sources ${sources})
  endforeach()
endif()
add_library(raster STATIC ${raster_sources} native/engine/thread_pool.cc)
list(REMOVE_ITEM engine_sources native/engine/thread_pool.cc)
target_link_libraries(raster PUBLIC Threads::Threads)

function(add_addon name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_JS_INC} node_modules/node-addon-api)
  target_compile_definitions(${name} PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_NO_EXTERNAL_BUFFERS_ALLOWED
                                             NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .node)
endfunction()

file(GLOB benchmarks bench/*.cc)
foreach(version ${engines})
  set(vendor ${PROJECT_SOURCE_DIR}/vendor/mujoco-${version})
  file(GLOB library ${vendor}/lib/libmujoco.*)
  add_library(mujoco-${version} INTERFACE)
  target_include_directories(mujoco-${version} SYSTEM INTERFACE ${vendor}/include)
  target_link_libraries(mujoco-${version} INTERFACE ${library} Threads::Threads ${CMAKE_DL_LIBS})

  add_library(engine-${version} OBJECT ${engine_sources})
  target_link_libraries(engine-${version} PUBLIC mujoco-${version} raster)

  add_addon(addon-${version} ${addon_sources})
  target_link_libraries(addon-${version} PRIVATE engine-${version})

  foreach(source ${benchmarks})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name}-${version} ${source})
    target_link_libraries(${name}-${version} PRIVATE mujoco-${version})
  endforeach()
endforeach()

if(zenoh_sources AND EXISTS ${PROJECT_SOURCE_DIR}/vendor/zenoh)
  add_addon(addon-zenoh ${zenoh_sources})
  target_include_directories(addon-zenoh SYSTEM PRIVATE vendor/zenoh/include)
  target_link_directories(addon-zenoh PRIVATE vendor/zenoh/lib)
  target_link_libraries(addon-zenoh PRIVATE zenohc)
endif()

find_package(GTest)
if(GTest_FOUND)
  list(GET engines 0 default_engine)
  file(GLOB tests test/native/*_test.cc)
  add_executable(native-tests ${tests})
  target_link_libraries(native-tests PRIVATE engine-${default_engine} GTest::gtest_main)
endif()
