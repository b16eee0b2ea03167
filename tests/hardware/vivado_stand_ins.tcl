# Stand-ins for the Vivado commands that vivado.tcl uses. They take only the options that UG835
# lists, keep a small model of a project, and record each call that changes its files.

set project ""
set calls {}
array set files {sources_1 {} sim_1 {}}
array set properties {}

proc options {arguments flags valued} {
    set parsed {rest {}}
    while {[llength $arguments]} {
        set arguments [lassign $arguments word]
        if {$word in $flags} {
            dict set parsed $word 1
        } elseif {$word in $valued} {
            set arguments [lassign $arguments value]
            dict set parsed $word $value
        } elseif {[string match -* $word]} {
            error "unknown option $word"
        } else {
            dict lappend parsed rest $word
        }
    }
    return $parsed
}

proc need_project {} {
    if {$::project eq ""} {error "no open project"}
}

proc current_project {args} {
    if {![dict exists [options $args -quiet {}] -quiet]} need_project
    return $::project
}

proc create_project {args} {
    set parsed [options $args {} -part]
    lassign [dict get $parsed rest] name folder
    file mkdir $folder
    close [open $folder/$name.xpr {WRONLY CREAT EXCL}]
    lappend ::calls "create_project [dict get $parsed -part]"
    set ::project $name
}

proc open_project {file} {
    close [open $file]
    lappend ::calls open_project
    set ::project [file rootname [file tail $file]]
}

proc current_fileset {args} {
    need_project
    expr {[dict exists [options $args -simset {}] -simset] ? "sim_1" : "sources_1"}
}

proc get_files {args} {
    return $::files([dict get [options $args -quiet -of_objects] -of_objects])
}

proc add_files {args} {
    set parsed [options $args -norecurse -fileset]
    foreach path [concat {*}[dict get $parsed rest]] {
        if {![file isfile $path] || $path in $::files([dict get $parsed -fileset])} {error "cannot add $path"}
        lappend ::files([dict get $parsed -fileset]) $path
        set ::properties($path,FILE_TYPE) SystemVerilog
    }
    lappend ::calls add_files
}

proc remove_files {args} {
    set parsed [options $args {} -fileset]
    upvar #0 files([dict get $parsed -fileset]) members
    foreach path [concat {*}[dict get $parsed rest]] {
        if {$path ni $members} {error "cannot remove $path"}
        set members [lsearch -all -inline -exact -not $members $path]
    }
    lappend ::calls remove_files
}

proc get_property {name object} {
    if {$name eq "NAME"} {return $object}
    expr {[info exists ::properties($object,$name)] ? $::properties($object,$name) : ""}
}

proc set_property {name value object} {
    set ::properties($object,$name) $value
}

proc update_compile_order {args} {
    options $args {} -fileset
    need_project
}

# Prints the project, and forgets the calls so far.
proc show {} {
    puts "calls: [join $::calls {, }]"
    set ::calls {}
    foreach fileset {sources_1 sim_1} {
        puts "$fileset top: [get_property TOP $fileset]"
        foreach folder [get_property INCLUDE_DIRS $fileset] {puts "$fileset include: $folder"}
        foreach path $::files($fileset) {puts "$fileset [get_property FILE_TYPE $path]: $path"}
    }
    puts ----
}
