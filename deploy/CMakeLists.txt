# What `cmake --install` puts in place, and the Debian package that CPack makes of it.
include(GNUInstallDirs)

install(TARGETS ttfleet ttfleet-agent)
install(FILES systemd/ttfleet.service systemd/ttfleet-agent.service DESTINATION lib/systemd/system)
install(FILES systemd/ttfleet.conf DESTINATION lib/sysusers.d)
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# React, Chart.js and yaml are built into the program's pages, so their licences go with it.
foreach(library node-react libjs-chart.js node-yaml)
  install(FILES /usr/share/doc/${library}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}
          RENAME copyright.${library} OPTIONAL)
endforeach()

# The manual, and the files that it points to.
install(FILES ../README.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY helm DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES cloud-init.yaml github-actions.yaml grafana-dashboard.json prometheus-rules.yaml
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES ../coordinator/api/openapi.json DESTINATION ${CMAKE_INSTALL_DOCDIR}/coordinator/api)

foreach(program ttfleet ttfleet-agent)
  install(FILES package/completion.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
# Under /usr/local zsh looks in site-functions; under /usr, Debian's zsh looks in vendor-completions.
foreach(folder site-functions vendor-completions)
  install(FILES package/completion.zsh RENAME _ttfleet
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()

add_custom_command(OUTPUT man1/ttfleet.1.gz VERBATIM
                   COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/package/man-pages.sh
                           $<TARGET_FILE_DIR:ttfleet> man1
                   DEPENDS ttfleet ttfleet-agent package/man-pages.sh package/man-page.awk
                           package/ttfleet.roff package/ttfleet-agent.roff)
add_custom_target(man_pages ALL DEPENDS man1/ttfleet.1.gz)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ttfleet authors")
set(CPACK_PACKAGE_DESCRIPTION
    "A distributed load generator for LLM APIs. Agents in any number of regions\n\
time every streamed request, and a coordinator merges the records into exact\n\
percentiles. This package holds both.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/package/postinst ${CMAKE_CURRENT_SOURCE_DIR}/package/prerm)
include(CPack)
