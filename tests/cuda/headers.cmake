# Sets CUDA_HEADERS to the folder of cuda.h and nvrtc.h.
file(GLOB packaged ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/nvidia/cu13/include)
find_path(CUDA_HEADERS nvrtc.h HINTS ${packaged} $ENV{CUDA_HOME}/include /usr/local/cuda/include
          REQUIRED)
