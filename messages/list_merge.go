package messages

import "slices"

// applyMerged leaves a list unmerged when only some of its tasks were merged.
func (v *View) applyMerged(merged Merged) {
	if len(merged.Tasks) == 0 {
		v.Unmerged, v.MergedInto, v.LandedChild, v.Discarded = false, merged.Into, merged.Child, false
	}
	if v.List == nil {
		return
	}
	list := v.changeList()
	for i, task := range list.Tasks {
		if task.Status == ListLanded && (len(merged.Tasks) == 0 || slices.Contains(merged.Tasks, task.ID)) {
			list.Tasks[i].MergedInto = merged.Into
		}
	}
}
