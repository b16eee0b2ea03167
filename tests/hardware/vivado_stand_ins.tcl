# Stand-ins for the Vivado commands that vivado.tcl uses. They take only the options that UG835
# lists, keep a small model of a project, and record each call that changes its files.

set project ""
set calls {}
array set files {sources_1 {} sim_1 {} constrs_1 {}}
array set properties {}
set synthesis_fails 0
set design ""

# What a file has when it is added.
set file_defaults {
    CLASS file IS_ENABLED 1 IS_GLOBAL_INCLUDE 0 LIBRARY xil_defaultlib PATH_MODE RelativeFirst
    USED_IN_IMPLEMENTATION 1 USED_IN_SIMULATION 1 USED_IN_SYNTHESIS 1
}
set file_types {.sv SystemVerilog .v Verilog .vhdl VHDL .xdc XDC .xci IP}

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
    set parsed [options $args {-simset -constrset} {}]
    if {[dict exists $parsed -constrset]} {return constrs_1}
    expr {[dict exists $parsed -simset] ? "sim_1" : "sources_1"}
}

proc get_files {args} {
    return $::files([dict get [options $args {-quiet -norecurse} -of_objects] -of_objects])
}

proc add_files {args} {
    set parsed [options $args -norecurse -fileset]
    foreach path [concat {*}[dict get $parsed rest]] {
        if {![file isfile $path] || $path in $::files([dict get $parsed -fileset])} {error "cannot add $path"}
        lappend ::files([dict get $parsed -fileset]) $path
        set type [dict get $::file_types [file extension $path]]
        dict for {name value} [dict replace $::file_defaults FILE_TYPE $type] {set ::properties($path,$name) $value}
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
    # As when the file of the top goes, and Vivado chooses another.
    set_property TOP chosen_by_vivado [dict get $parsed -fileset]
}

proc list_property {file} {
    lsort [concat NAME FILE_TYPE [dict keys $::file_defaults]]
}

proc get_property {args} {
    lassign [dict get [options $args -quiet {}] rest] name object
    if {$name eq "NAME"} {return $object}
    expr {[info exists ::properties($object,$name)] ? $::properties($object,$name) : ""}
}

proc set_property {args} {
    set parsed [options $args {} {-name -value -objects}]
    lassign [dict get $parsed rest] name value object
    if {[dict exists $parsed -name]} {
        lassign [list [dict get $parsed -name] [dict get $parsed -value] [dict get $parsed -objects]] name value object
    }
    if {$name in {NAME CLASS}} {error "$name is read-only"}
    set ::properties($object,$name) $value
}

proc update_compile_order {args} {
    options $args {} -fileset
    need_project
}

proc get_runs {name} {
    need_project
    return $name
}

proc reset_run {run} {
    set_property PROGRESS 0% $run
}

proc launch_runs {run} {
    if {[get_property PROGRESS $run] eq "100%"} {error "$run needs to be reset"}
    lappend ::calls [string trim "launch_runs [get_property {STEPS.SYNTH_DESIGN.ARGS.MORE OPTIONS} $run]"]
}

proc wait_on_run {run} {
    if {!$::synthesis_fails} {set_property PROGRESS 100% $run}
}

# Opening a design applies the constraints.
proc open_run {run} {
    if {[get_property PROGRESS $run] ne "100%"} {error "$run is not complete"}
    set ::design [dict create clocks {}]
    foreach path $::files(constrs_1) {source $path}
}

proc get_ports {name} {
    return $name
}

proc create_clock {args} {
    set parsed [options $args {} {-name -period}]
    dict set ::design clocks [dict get $parsed -name] "[dict get $parsed rest] [dict get $parsed -period]"
}

proc get_clocks {args} {
    dict keys [dict get $::design clocks] [dict get [options $args -quiet {}] rest]
}

# A report holds the port and the period of each clock.
proc report {args} {
    set channel [open [dict get [options $args {} -file] -file] w]
    puts $channel [join [dict values [dict get $::design clocks]]]
    close $channel
}
interp alias {} report_utilization {} report
interp alias {} report_timing_summary {} report

# Prints the project, each file with the properties that are not the defaults, and forgets the calls so far.
proc show {} {
    puts "calls: [join $::calls {, }]"
    set ::calls {}
    foreach fileset {sources_1 sim_1 constrs_1} {
        puts "$fileset top: [get_property TOP $fileset]"
        foreach folder [get_property INCLUDE_DIRS $fileset] {puts "$fileset include: $folder"}
        foreach path $::files($fileset) {
            set changed ""
            dict for {name default} $::file_defaults {
                if {[get_property $name $path] ne $default} {append changed " $name=[get_property $name $path]"}
            }
            puts "$fileset [get_property FILE_TYPE $path]: $path$changed"
        }
    }
    puts ----
}
