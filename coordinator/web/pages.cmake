# Bundles each page, and builds the results into the `coordinator` library as C strings.
#
# A page is a folder here with a main.tsx. That of report/ becomes REPORT_SCRIPT and REPORT_STYLE.
# esbuild is one native program, so this runs no Node.js and downloads nothing.
find_program(ESBUILD esbuild REQUIRED)
find_path(NODE_MODULES react-dom/client.js PATHS /usr/share/nodejs REQUIRED)
find_file(YAML_PACKAGE yaml/package.json PATHS ${NODE_MODULES} REQUIRED)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

set(web ${CMAKE_CURRENT_LIST_DIR})
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/*.ts ${web}/*.tsx ${web}/*.css)
file(GLOB entry_points CONFIGURE_DEPENDS ${web}/*/main.tsx)

# The tsconfig.json here leads imports to their types, so esbuild gets one without those paths.
file(CONFIGURE OUTPUT web/tsconfig.json CONTENT [[{"compilerOptions": {"strict": true}}]])

macro(embed name path)
  string(APPEND EMBEDDED_LINES "    embed ${name}, \"${path}\"\n")
  list(APPEND embedded_files ${path})
endmacro()

foreach(entry_point IN LISTS entry_points)
  get_filename_component(folder ${entry_point} DIRECTORY)
  get_filename_component(page ${folder} NAME)
  set(bundle ${PROJECT_BINARY_DIR}/web/${page})
  add_custom_command(
    OUTPUT ${bundle}.js ${bundle}.css
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${NODE_MODULES}
            ${ESBUILD} ${entry_point} --outfile=${bundle}.js --bundle --minify --log-level=warning
            --tsconfig=${PROJECT_BINARY_DIR}/web/tsconfig.json --jsx=automatic --target=es2022
            --alias:chart.js=${CHART_JS}
            --define:process.env.NODE_ENV="production" --legal-comments=eof
    DEPENDS ${web_sources} ${CHART_JS} ${NODE_MODULES}/react-dom/package.json ${YAML_PACKAGE}
    COMMENT "Bundling the ${page} page"
    VERBATIM)
  string(TOUPPER ${page} name)
  embed(${name}_SCRIPT ${bundle}.js)
  embed(${name}_STYLE ${bundle}.css)
endforeach()

embed(PAGE_HTML ${web}/page.html)
embed(OPENAPI_JSON ${PROJECT_SOURCE_DIR}/coordinator/api/openapi.json)

configure_file(${web}/assets.S.in assets.s @ONLY)
set_source_files_properties(${PROJECT_BINARY_DIR}/assets.s PROPERTIES
                            OBJECT_DEPENDS "${embedded_files}" COMPILE_OPTIONS -w)
target_sources(coordinator PRIVATE ${PROJECT_BINARY_DIR}/assets.s)
