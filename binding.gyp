# The release build of one addon. scripts/setup.mjs runs it once per engine, and once for Zenoh.
{
  'variables': {
    'addon%': 'zenoh',
    'engine%': '',
    'list': 'node scripts/setup/sources.mjs',
    # As the linker sees it from build/. A relative path keeps spaces in the project's own out of it.
    'vendor': '../vendor',
  },
  'target_defaults': {
    'include_dirs': ['native'],
    'cflags_cc!': ['-fno-exceptions', '-fno-rtti', '-std=gnu++17'],
    'cflags_cc': ['-std=c++20', '-fPIC', '-Wno-psabi', '<!@(<(list) flags)'],
    'xcode_settings': {
      'CLANG_CXX_LANGUAGE_STANDARD': 'c++20',
      'GCC_ENABLE_CPP_EXCEPTIONS': 'YES',
      'GCC_ENABLE_CPP_RTTI': 'YES',
      'MACOSX_DEPLOYMENT_TARGET': '13.3',
      'OTHER_CPLUSPLUSFLAGS': ['<!@(<(list) flags)'],
    },
    # The rasteriser's vector types need Clang on Windows.
    'msbuild_toolset': 'ClangCL',
    'msvs_settings': {
      'VCCLCompilerTool': {
        'ExceptionHandling': 1,
        'RuntimeTypeInfo': 'true',
        'AdditionalOptions': ['/std:c++20', '/clang:-ffp-contract=off'],
      },
    },
  },
  'targets': [
    {
      'target_name': '<(addon)',
      'defines': ['NAPI_VERSION=8', 'NAPI_CPP_EXCEPTIONS', 'NODE_API_NO_EXTERNAL_BUFFERS_ALLOWED',
                  'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS'],
      'include_dirs': ['node_modules/node-addon-api', 'vendor/<(addon)/include'],
      'ldflags': ['-s', "-Wl,-rpath,'$$ORIGIN'"],
      'xcode_settings': {'OTHER_LDFLAGS': ['-Wl,-rpath,@loader_path']},
      'conditions': [
        ['engine==""', {
          'sources': ['<!@(<(list) zenoh)'],
          'libraries': ['-L<(vendor)/zenoh/lib', '-lzenohc'],
        }, {
          'sources': ['<!@(<(list) addon)', '<!@(<(list) engine)'],
          'dependencies': ['raster'],
          # The hot loops are in the engine and the rasteriser; -O2 builds this much sooner.
          'cflags_cc': ['-O2'],
          'conditions': [
            ['target_arch=="x64"', {'dependencies': ['raster_avx2', 'raster_avx512']}],
            ['OS=="linux"', {'libraries': ['<(vendor)/<(addon)/lib/libmujoco.so.<(engine)', '-ldl']}],
            ['OS=="mac"', {
              'libraries': ['<(vendor)/<(addon)/lib/libmujoco.<(engine).dylib'],
              'postbuilds': [{
                'postbuild_name': 'Find libmujoco beside the addon',
                'action': [
                  'install_name_tool', '-change',
                  '@rpath/mujoco.framework/Versions/A/libmujoco.<(engine).dylib',
                  '@rpath/libmujoco.<(engine).dylib',
                  '${BUILT_PRODUCTS_DIR}/${EXECUTABLE_PATH}',
                ],
              }],
            }],
            ['OS=="win"', {
              'libraries': ['<(vendor)/<(addon)/mujoco.lib'],
              'actions': [{
                'action_name': 'import_library',
                'inputs': ['vendor/<(addon)/mujoco.def'],
                'outputs': ['vendor/<(addon)/mujoco.lib'],
                'action': ['lib', '/machine:x64', '/def:<@(_inputs)', '/out:<@(_outputs)'],
              }],
            }],
          ],
        }],
      ],
    },
  ],
  'conditions': [
    # The rasteriser knows no engine, so every engine's addon links the same objects.
    ['engine!=""', {
      'targets': [{'target_name': 'raster', 'type': 'static_library', 'sources': ['<!@(<(list) raster)']}],
    }],
    ['engine!="" and target_arch=="x64"', {
      'targets': [
        {
          'target_name': 'raster_avx2',
          'type': 'static_library',
          'sources': ['<!@(<(list) raster-avx2)'],
          'cflags_cc': ['<!@(<(list) flags-avx2)'],
          'msvs_settings': {'VCCLCompilerTool': {'AdditionalOptions': ['<!@(<(list) flags-avx2)']}},
        },
        {
          'target_name': 'raster_avx512',
          'type': 'static_library',
          'sources': ['<!@(<(list) raster-avx512)'],
          'cflags_cc': ['<!@(<(list) flags-avx512)'],
          'msvs_settings': {'VCCLCompilerTool': {'AdditionalOptions': ['<!@(<(list) flags-avx512)']}},
        },
      ],
    }],
  ],
}
