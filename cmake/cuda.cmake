# Finds the CUDA toolkit, 12 or 13: the one under CUDAToolkit_ROOT, else the one whose nvcc is on
# PATH. Without a toolkit only the reporting half is built.
#
#   MEMTRACE_HAVE_CUDA     true if the toolkit and CUPTI's headers were found
#   mt_cuda_headers        the headers of the runtime, the driver and CUPTI; links nothing
#   MEMTRACE_HAVE_KERNELS  true if CUDA programs are built; cuda_program.cmake says how
option(MEMTRACE_CUDA "Build the tracer and the kernels if a CUDA toolkit is found" ON)
option(MEMTRACE_KERNELS "Build the reference kernels and the examples, which need nvcc" ON)

set(MEMTRACE_HAVE_CUDA FALSE)
if(MEMTRACE_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  find_path(MEMTRACE_CUPTI_INCLUDE_DIR cupti.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
endif()

if(NOT MEMTRACE_CUDA)
  message(STATUS "MEMTRACE_CUDA is off: building only the reporting half")
elseif(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit of version 12 or later: building only the reporting half. "
                 "For the tracer, put nvcc on PATH or set CUDAToolkit_ROOT.")
elseif(NOT MEMTRACE_CUPTI_INCLUDE_DIR)
  message(STATUS "The CUDA toolkit at ${CUDAToolkit_BIN_DIR} has no cupti.h: building only the "
                 "reporting half. For the tracer, install CUPTI or set MEMTRACE_CUPTI_INCLUDE_DIR.")
else()
  message(STATUS "CUDA toolkit ${CUDAToolkit_VERSION}: ${CUDAToolkit_BIN_DIR}")
  set(MEMTRACE_HAVE_CUDA TRUE)
  add_library(mt_cuda_headers INTERFACE)
  target_include_directories(mt_cuda_headers SYSTEM INTERFACE
    ${CUDAToolkit_INCLUDE_DIRS} ${MEMTRACE_CUPTI_INCLUDE_DIR})
endif()

if(MEMTRACE_HAVE_CUDA AND MEMTRACE_KERNELS)
  set(MEMTRACE_HAVE_KERNELS TRUE)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # One pass of the device compiler gives machine code for Hopper and PTX for everything from
    # Turing on. CMake's own list cannot say that: it compiles once for each entry.
    set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "GPU architectures; OFF is sm_90 plus PTX")
  endif()
  enable_language(CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    string(APPEND CMAKE_CUDA_FLAGS " -arch=compute_75 -code=sm_90,compute_75")
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/cuda_program.cmake)
endif()
