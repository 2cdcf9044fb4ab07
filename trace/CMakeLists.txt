add_library(mt_trace STATIC append.c codec.c error.c extents.c merge.c reader.c records.c writer.c
  checkpoint.c cursor.c fold.c folder.c removal.c retention.c summary.c table.c)
target_link_libraries(mt_trace PUBLIC mt_options)
target_include_directories(mt_trace PUBLIC ${XXHASH_INCLUDE_DIRS})
target_link_libraries(mt_trace PUBLIC pthread)
